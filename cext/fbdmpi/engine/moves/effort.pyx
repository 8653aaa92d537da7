"""Spending the likelihood where proposals have a chance."""

from libc.math cimport INFINITY, ilogb, sqrt

from fbdmpi.engine.random cimport uniform
from fbdmpi.engine.state cimport State

import numpy as np

cdef double LEAST_EFFORT = 0.02
cdef double HOPELESS = -60  # a log acceptance ratio


cdef int octave(double value, int count) noexcept nogil:
    return min(ilogb(value), count - 1) if value > 1 else 0


cdef class Selective(Move):
    def __init__(self, str name, State state, int kinds, double enough, tuning=()):
        super().__init__(name, state, [*tuning, *[0, 0, 1, 0] * kinds])
        self.record = np.asarray(self.tuning)[len(tuning):].reshape(kinds, 4)
        self.enough = enough

    cdef double effort(self, int kind) noexcept nogil:
        return self.record[kind, 2]

    cdef bint attempts(self, int kind) noexcept nogil:
        return uniform(self.random) < self.effort(kind)

    cdef void learn(self, int kind, bint accepted) noexcept nogil:
        if not self.is_tuning:
            return
        # A proposal that fails by a wide margin says as much as many near misses.
        cdef double weight = 20 if -INFINITY < self.state.gain < HOPELESS else 1
        self.record[kind, 0] += 1
        self.record[kind, 3] += weight
        # Late proposals weigh more, since many are accepted in burn-in that never will be again.
        self.record[kind, 1] += (accepted - self.record[kind, 1]) * 3 / (self.record[kind, 0] + 2)
        cdef double rate = self.record[kind, 1] + 1 / self.record[kind, 3]
        self.record[kind, 2] = min(max(sqrt(rate / self.enough), LEAST_EFFORT), 1)
