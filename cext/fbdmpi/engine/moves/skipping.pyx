"""Spending the likelihood where proposals have a chance."""

from libc.math cimport INFINITY, ilogb, sqrt

from fbdmpi.engine.random cimport uniform
from fbdmpi.engine.state cimport State

cdef double LEAST_EFFORT = 0.02  # so that no kind is ever given up
cdef double HOPELESS = -60  # a log acceptance ratio
cdef double HOPELESS_WEIGHT = 20  # a proposal that fails by such a margin says as much as so many near misses
cdef double RECENCY = 3  # late proposals weigh more, since many are accepted in burn-in that never will be again


cdef int octave(double value, int count) noexcept nogil:
    return min(ilogb(value), count - 1) if value > 1 else 0


cdef class SkippingMove(Move):
    def __init__(self, str name, State state, int kinds, double enough):
        super().__init__(name, state)
        self.records = <Record *>self.learns("kinds", Record(proposals=0, acceptance=0, effort=1, evidence=0), kinds)
        self.enough, self.plenty = enough, 1

    cdef bint attempts(self, int kind) noexcept nogil:
        return uniform(self.random) < self.records[kind].effort

    cdef void learn(self, int kind, bint accepted) noexcept nogil:
        if not self.is_tuning:
            return
        cdef Record *record = self.records + kind
        record.proposals += 1
        record.evidence += HOPELESS_WEIGHT if -INFINITY < self.state.gain < HOPELESS else 1
        record.acceptance += (accepted - record.acceptance) * RECENCY / (record.proposals + RECENCY - 1)
        cdef double rate = record.acceptance + 1 / record.evidence
        record.effort = min(max(sqrt(rate / self.enough), LEAST_EFFORT), 1)
        if record.effort * record.acceptance > self.plenty:
            record.effort = self.plenty / record.acceptance
