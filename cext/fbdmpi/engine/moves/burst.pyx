"""A move of several splits that follow closely on each other."""

from libc.math cimport INFINITY, exp

from fbdmpi.engine.clocks.clock cimport Hold
from fbdmpi.engine.moves.move cimport Move
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport duration, is_split

import numpy as np


cdef enum:
    STEP = 0
    SHORT = 2  # the typical limit of a short branch


cdef class Burst(Move):
    """Shifts a split with all those that short branches join to it, since each of them alone is held by the others.

    The limit of a short branch is drawn anew each time, and the shift must leave the same branches short.
    """

    cdef Hold hold
    cdef int[::1] members
    cdef int count
    cdef double room_below  # for the shift

    def __init__(self, str name, State state, Hold hold):
        scale = state.tree.age[state.tree.root] / 30
        super().__init__(name, state, [scale, 0, scale])
        self.hold = hold
        self.members = np.zeros(state.tree.size, np.intc)

    cdef void run(self, int node) noexcept nogil:
        if not is_split(self.tree, node):
            return
        cdef double limit = self.tuning[SHORT] * exp(self.random.normal()), step
        cdef int i
        if node != self.tree.root and duration(self.tree, node) < limit or not self.gather(node, limit):
            return
        step = self.tuning[STEP] * self.random.bactrian()
        if step <= -self.room_below or node != self.tree.root and duration(self.tree, node) - step < limit:
            return
        for i in range(self.count):
            self.tree.set_age(self.members[i], self.tree.age[self.members[i]] + step)
        self.tune(STEP, self.decide(0 if self.stay_apart() else -INFINITY, self.hold), 0.35)

    cdef bint gather(self, int top, double limit) noexcept nogil:
        """Returns whether there are several."""
        cdef int done = 0, side, child
        self.members[0], self.count, self.room_below = top, 1, INFINITY
        while done < self.count:
            for side in range(2):
                child = self.tree.child[2 * self.members[done] + side]
                if not is_split(self.tree, child):
                    self.room_below = min(self.room_below, duration(self.tree, child))
                elif duration(self.tree, child) >= limit:
                    self.room_below = min(self.room_below, duration(self.tree, child) - limit)
                else:
                    self.members[self.count] = child
                    self.count += 1
            done += 1
        return self.count > 1

    cdef bint stay_apart(self) noexcept nogil:
        """Rounding could close a tiny branch."""
        cdef int i
        for i in range(self.count):
            if not is_split(self.tree, self.members[i]):
                return False
        return True
