from fbdmpi.engine.clocks.clock cimport Clock
from fbdmpi.engine.part cimport Part
from fbdmpi.engine.ranks cimport ChainRanks, Sum
from fbdmpi.engine.reduction cimport Reduction


cdef class Likelihood(Part):
    # The probability of some characters, given the branch lengths of a clock and its own parameters.
    #
    # `update` is called when a proposal has moved those parameters, stretched the clock's branches or rewired its
    # tree. What it writes through the journal is taken back for it. Caches too large for that use `roll_back`.
    cdef readonly Clock clock
    cdef readonly Reduction tree  # of the taxa that have data in it. `update` and `rebuild` must see to it too.
    cdef readonly double cost  # of one node, in vector multiplications; the schedule weighs its moves by that
    cdef readonly ChainRanks ranks  # those that share its sites. `cost` and `information` are those of all the sites.
    cdef readonly bint is_dormant  # the posterior does not update it, since another stands in for it
    cdef bint has_slope
    cdef double before  # `log_density` before the open proposal

    # Sets `log_density` to `rest` plus the sum of `own` over the ranks. It holds after `ranks.settle`, which the
    # posterior calls once it has updated or rebuilt all its likelihoods, so that one message serves them all.
    cdef void put_sum(self, Sum own, double rest) noexcept nogil
    # After a rejection has undone the journal, and before `close`.
    cdef void roll_back(self) noexcept nogil
    # At the end of each proposal that updated it.
    cdef void close(self) noexcept nogil
    # About the precision of a clock branch's log length that it would give, were that `length`. It sizes steps only.
    cdef double information(self, int node, double length) noexcept nogil
    # If it `has_slope`: its derivative by the length of the branch above a node of `tree`, were that `length`.
    cdef double slope(self, int node, double length) noexcept nogil
