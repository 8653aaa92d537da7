"""Spending the likelihood where proposals have a chance."""

from libc.math cimport ilogb, sqrt

from fbdmpi.engine.random cimport uniform
from fbdmpi.engine.state cimport State

import numpy as np

cdef double LEAST_EFFORT = 0.02


cdef int octave(double value, int count) noexcept nogil:
    return min(ilogb(value), count - 1) if value > 1 else 0


cdef class Selective(Move):
    def __init__(self, str name, State state, int kinds, double enough, tuning=()):
        super().__init__(name, state, [*tuning, *[0, 0, 1] * kinds])
        self.record = np.asarray(self.tuning)[len(tuning):].reshape(kinds, 3)
        self.enough = enough

    cdef double effort(self, int kind) noexcept nogil:
        return self.record[kind, 2]

    cdef bint attempts(self, int kind) noexcept nogil:
        return uniform(self.random) < self.effort(kind)

    cdef void learn(self, int kind, bint accepted) noexcept nogil:
        if not self.is_tuning:
            return
        self.record[kind, 0] += 1
        # Late proposals weigh more, since many are accepted in burn-in that never will be again.
        self.record[kind, 1] += (accepted - self.record[kind, 1]) * 3 / (self.record[kind, 0] + 2)
        cdef double rate = self.record[kind, 1] + 1 / self.record[kind, 0]
        self.record[kind, 2] = min(max(sqrt(rate / self.enough), LEAST_EFFORT), 1)
