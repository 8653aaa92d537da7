"""What every kind of likelihood offers."""

from fbdmpi.engine.containers cimport clear
from fbdmpi.engine.journal cimport remember


cdef class Likelihood(Part):
    def __init__(self, Clock clock, taxa, double cost, *parameters, ChainRanks ranks=None):
        super().__init__(clock.journal, *parameters)
        self.clock = clock
        self.tree = Reduction(clock.tree, taxa)
        self.cost = cost
        self.ranks = ranks or ChainRanks()

    @property
    def weight(self):
        """The partition that weighs most is the state's `largest`, whose lengths moves take care to keep."""
        return self.cost

    def gradient(self):
        """Of the log likelihood, by the length of the branch above each node of `tree`. None if this kind has none."""

    def site_values(self):
        """Log likelihoods of sites or their patterns, and how many sites have each. None if this kind has none."""

    cdef void put_sum(self, Sum own, double rest) noexcept nogil:
        remember(self.journal, &self.log_density, sizeof(double))
        self.ranks.defer(&self.log_density, own, rest)

    cdef void roll_back(self) noexcept nogil:
        pass

    cdef void close(self) noexcept nogil:
        clear(self.tree.rewired)

    cdef double information(self, int node, double length) noexcept nogil:
        return 0

    cdef double slope(self, int node, double length) noexcept nogil:
        return 0
