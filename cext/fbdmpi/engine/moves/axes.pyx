"""Directions for the moves of `block`: a parameter's coordinate, a partition's length, or the ages of a subtree."""

from libc.math cimport INFINITY, cbrt, exp, log

from fbdmpi.engine.clocks.clock cimport Clock, Hold
from fbdmpi.engine.moves.move cimport Move
from fbdmpi.engine.parameters cimport Parameter, Scalar, Simplex
from fbdmpi.engine.priors.calibrations cimport Calibrations
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport TimeTree, duration, oldest_child

import numpy as np


cdef class Axis:
    cdef double position(self) noexcept nogil:
        return 0

    cdef double shift(self, double step) noexcept nogil:
        return 0


cdef class Coordinate(Axis):
    cdef Parameter parameter
    cdef int index

    def __init__(self, Parameter parameter, int index):
        self.parameter = parameter
        self.index = index

    cdef double position(self) noexcept nogil:
        return self.parameter.coordinate[self.index]

    cdef double shift(self, double step) noexcept nogil:
        return self.parameter.shift(self.index, step)


cdef class Proportion(Axis):
    """The cube root of one proportion over another. With few counts behind it, its logarithm has a long tail, in
    which a chain lingers; its cube root is close to normal.
    """

    cdef Simplex simplex
    cdef int index, reference

    def __init__(self, Simplex simplex, int index, int reference):
        self.simplex = simplex
        self.index = index
        self.reference = reference

    cdef double position(self) noexcept nogil:
        return 3 * cbrt(self.simplex.value[self.index] / self.simplex.value[self.reference])

    cdef double shift(self, double step) noexcept nogil:
        cdef double ratio = 1 + step / self.position()
        return self.simplex.grow(self.index, 3 * log(ratio)) - log(ratio) if ratio > 0 else -INFINITY


cdef class PartitionLength(Axis):
    """The logarithm of one partition's tree length.

    Its share of all change, the clock rate and the branches move together so that the other partitions keep their
    lengths, and only this one's likelihood is needed. The clock must be relaxed, or its rate free.
    """

    cdef Clock clock
    cdef Parameter shares
    cdef int index

    def __init__(self, Clock clock, Parameter shares, int index):
        self.clock = clock
        self.shares = shares
        self.index = index

    cdef double position(self) noexcept nogil:
        cdef double total = 0
        cdef int node
        for node in range(self.clock.tree.size):
            total += self.clock.length[node]
        return log(total * self.shares.value[self.index])

    cdef double shift(self, double step) noexcept nogil:
        cdef double share = self.shares.value[self.index], factor = 1 - share + share * exp(step), gain = 0
        cdef int i
        if self.shares.coordinate.shape[0]:
            gain += (<Simplex>self.shares).grow(self.index, step)
        if self.clock.rate.coordinate.shape[0]:
            gain += (<Scalar>self.clock.rate).scale(factor)
        step = log(factor)
        for i in range(self.clock.tree.size if self.clock.is_relaxed else 0):
            if self.clock.expected[i] > 0:
                self.clock.set_variable(i, self.clock.variable[i] + step)
        return gain


cdef class Depth(Axis):
    """The logarithm of the root's age above its floor: the oldest fossil or hard minimum at or below it.

    Every other node keeps its relative place between its own floor and its parent. Nodes that are on their
    floors, as sampled ancestors and nodes of fixed age are, stay.
    """

    cdef TimeTree tree
    cdef Calibrations calibrations
    cdef int[::1] order
    cdef double[::1] floor, old_age
    cdef int count

    def __init__(self, State state):
        self.tree = state.tree
        self.calibrations = state.calibrations
        self.order = np.zeros(self.tree.size, np.intc)
        self.floor = np.zeros(self.tree.size)
        self.old_age = np.zeros(self.tree.size)

    cdef double position(self) noexcept nogil:
        cdef double excess = self.find_floors(self.tree.root)
        return log(excess) if excess > 0 else 0

    cdef double shift(self, double step) noexcept nogil:
        return self.stretch(self.tree.root, step, 0)

    cdef double find_floors(self, int top) noexcept nogil:
        """Returns the top's age above its floor."""
        cdef int i, node
        self.count = self.tree.descend(top, &self.order[0])
        for i in range(self.count):
            node = self.order[i]
            self.old_age[node] = self.tree.age[node]
            self.floor[node] = self.tree.age[node] if node < self.tree.tips else 0
        self.calibrations.raise_floors(&self.floor[0])
        for i in range(self.count - 1, 0, -1):
            node = self.order[i]
            self.floor[self.tree.parent[node]] = max(self.floor[self.tree.parent[node]], self.floor[node])
        return self.tree.age[top] - self.floor[top]

    cdef double stretch(self, int top, double step, double lean) noexcept nogil:
        """Adds `step` to the top's log excess, and `lean` to the logit of every other node's relative place."""
        cdef double excess = self.find_floors(top), age = self.floor[top] + excess * exp(step), floor, scale, spread
        cdef double log_jacobian = step, odds = exp(lean)
        cdef int i, node, parent = self.tree.parent[top]
        if step != 0:
            if not self.floor[top] < age < (self.tree.age[parent] if parent >= 0 else INFINITY):
                return -INFINITY
            self.tree.set_age(top, age)
        for i in range(1, self.count):
            node = self.order[i]
            parent, floor = self.tree.parent[node], self.floor[node]
            if self.old_age[node] > floor and (lean != 0 or self.tree.age[parent] != self.old_age[parent]):
                spread = odds * (self.old_age[node] - floor) + (self.old_age[parent] - self.old_age[node])
                scale = odds * (self.tree.age[parent] - floor) / spread
                age = floor + (self.old_age[node] - floor) * scale
                if not floor < age < self.tree.age[parent]:  # by rounding
                    return -INFINITY
                self.tree.set_age(node, age)
                log_jacobian += log(scale * (self.old_age[parent] - floor) / spread)
        return log_jacobian


cdef class Lean(Depth):
    """The mean logit of the nodes' places between their floors and their parents: the tree's length at one depth."""

    cdef double position(self) noexcept nogil:
        cdef double total = 0
        cdef int i, node, free = 0
        self.find_floors(self.tree.root)
        for i in range(1, self.count):
            node = self.order[i]
            if self.tree.age[node] > self.floor[node]:
                total += log((self.tree.age[node] - self.floor[node]) / duration(self.tree, node))
                free += 1
        return total / max(free, 1)

    cdef double shift(self, double step) noexcept nogil:
        return self.stretch(self.tree.root, 0, step)


cdef class Stretch(Move):
    """Changes the depth of the subtree below a node."""

    cdef Depth depth
    cdef Hold hold

    def __init__(self, str name, State state, Hold hold):
        super().__init__(name, state, [0.5, 0])
        self.depth = Depth(state)
        self.hold = hold

    cdef void run(self, int node) noexcept nogil:
        if node < self.tree.tips or oldest_child(self.tree, node) == 0:
            return
        cdef double step = self.tuning[0] * self.random.bactrian() * exp(self.random.normal())
        self.tune(0, self.decide(self.depth.stretch(node, step, 0), self.hold), 0.35)
