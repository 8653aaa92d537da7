"""The ratio transform of node ages (Ji et al. 2023)."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, exp, log

import numpy as np


@cython.final
cdef class AgeRatios:
    def __init__(self, State state):
        self.state, self.size = state, state.tree.size
        self.order, self.lowest = np.zeros((2, self.size), np.intc)
        self.floors = np.zeros(self.size)
        self.places = <Place *>PyMem_Calloc(self.size, sizeof(Place))
        if self.places == NULL:
            raise MemoryError
        self.read()

    def __dealloc__(self):
        PyMem_Free(self.places)

    cdef void read(self) noexcept nogil:
        cdef int i, node, parent
        for node in range(self.state.tree.size):
            self.lowest[node] = node
            self.floors[node] = self.state.tree.age[node] if node < self.state.tree.tips else 0
        self.state.calibrations.raise_floors(&self.floors[0])
        self.state.tree_prior.raise_floors(&self.floors[0])
        for i in range(self.state.tree.descend(self.state.tree.root, &self.order[0]) - 1, 0, -1):
            node = self.order[i]
            parent = self.state.tree.parent[node]
            self.lowest[parent] = min(self.lowest[parent], self.lowest[node])
            self.floors[parent] = max(self.floors[parent], self.floors[node])
        self.coordinates = 0
        self.size = self.add_places(self.state.tree.root, -1, 0)
        self.measure()

    cdef int add_places(self, int node, int parent, int place) noexcept nogil:
        """For a subtree. Returns the next free place."""
        cdef Place *own = self.places + place
        own.node, own.parent, own.second, own.coordinate = node, parent, -1, -1
        own.floor, own.age = self.floors[node], self.state.tree.age[node]
        if node < self.state.tree.tips:
            return place + 1
        if own.age > own.floor:
            own.coordinate = self.coordinates
            self.coordinates += 1
        cdef int side = self.lowest[self.state.tree.child[2 * node]] != self.lowest[node]
        own.second = self.add_places(self.state.tree.child[2 * node + side], place, place + 1)
        return self.add_places(self.state.tree.child[2 * node + 1 - side], place, own.second)

    cdef void get_position(self, double *position) noexcept nogil:
        cdef Place *own
        cdef int place
        for place in range(self.size):
            own = self.places + place
            if own.coordinate >= 0:
                position[own.coordinate] = log(own.age - own.floor) - own.log_duration

    cdef bint set_position(self, const double *position) noexcept nogil:
        cdef Place *own
        cdef int place
        for place in range(self.size):
            own = self.places + place
            if own.coordinate < 0:
                continue
            if place:
                own.age = own.floor + (self.places[own.parent].age - own.floor) / (1 + exp(-position[own.coordinate]))
            else:
                own.age = own.floor + exp(position[own.coordinate])
            if not own.floor < own.age < INFINITY:
                return False
        return self.measure()

    cdef bint measure(self) noexcept nogil:
        cdef Place *own
        cdef int place
        self.places[0].by_age = 0
        for place in range(1, self.size):
            own = self.places + place
            own.duration = self.places[own.parent].age - own.age
            if not own.duration > 0 and max(own.coordinate, self.places[own.parent].coordinate) >= 0:
                return False
            own.log_duration, own.by_age, own.by_log_duration = log(own.duration), 0, 0
        return True

    cdef void propose(self) noexcept nogil:
        cdef int place
        for place in range(self.size):
            if self.places[place].coordinate >= 0:
                self.state.tree.set_age(self.places[place].node, self.places[place].age)

    cdef double log_jacobian(self) noexcept nogil:
        cdef double total = 0
        cdef int place
        for place in range(self.size):
            if self.places[place].coordinate >= 0:
                total += log(age_by_coordinate(self.places + place))
        return total

    cdef void get_force(self, double *force) noexcept nogil:
        cdef (Place *) own, parent
        cdef double room, ratio
        cdef int place
        for place in range(self.size - 1, 0, -1):
            own = self.places + place
            parent = self.places + own.parent
            parent.by_age += own.by_log_duration / own.duration
            own.by_age -= own.by_log_duration / own.duration
            if own.coordinate >= 0:
                room = parent.age - own.floor
                ratio = (own.age - own.floor) / room
                force[own.coordinate] = own.by_age * age_by_coordinate(own) + 1 - 2 * ratio
                parent.by_age += own.by_age * ratio + 1 / room
        if self.places[0].coordinate >= 0:
            force[0] = self.places[0].by_age * age_by_coordinate(self.places) + 1
