"""What all moves share."""

from libc.math cimport exp, sqrt

import numpy as np


cdef class Move:
    def __init__(self, str name, State state, tuning=()):
        self.name = name
        self.state = state
        self.tree = state.tree
        self.random = state.random
        self.tuning = np.array(tuning, float)
        self.counts = np.zeros(2, np.int64)

    def parts(self):
        """The moves that this one runs."""
        return ()

    cdef void run(self, int node) noexcept nogil:
        pass

    cdef bint decide(self, double log_hastings, Hold hold) noexcept nogil:
        cdef bint accepted = self.state.decide(log_hastings, hold)
        self.counts[0] += 1
        self.counts[1] += accepted
        return accepted

    cdef void tune(self, int slot, bint accepted, double target) noexcept nogil:
        if self.is_tuning:
            self.tuning[slot + 1] += 1
            self.tuning[slot] *= exp((accepted - target) / sqrt(self.tuning[slot + 1]))
            self.tuning[slot] = min(max(self.tuning[slot], 1e-9), 1e3)
