from libc.stdint cimport int64_t

from fbdmpi.engine.clocks.clock cimport Hold
from fbdmpi.engine.random cimport Random
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport TimeTree


cdef class Move:
    # A step that leaves the posterior as it is, whichever node it is given. Moves of parameters ignore the node.
    cdef readonly str name
    cdef State state
    cdef TimeTree tree
    cdef Random random
    cdef readonly double[::1] tuning  # all that it learns in warm-up
    cdef readonly int64_t[::1] counts  # proposals made, and accepted
    cdef public bint is_tuning

    cdef void run(self, int node) noexcept nogil
    cdef bint decide(self, double log_hastings, Hold hold) noexcept nogil
    # Steers the scale at tuning[slot] towards an acceptance rate; tuning[slot + 1] counts the updates.
    cdef void tune(self, int slot, bint accepted, double target) noexcept nogil
