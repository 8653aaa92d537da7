from fbdmpi.engine.clocks.clock cimport Clock
from fbdmpi.engine.moves.local_normal cimport Entry
from fbdmpi.engine.moves.normals cimport Normal
from fbdmpi.engine.reduction cimport Reduction


cdef class Increments:
    # A clock whose variables are each normal, given those before them in a preorder. All is read from the variables,
    # the parameters and the ages as they are, since the clock may not have caught up with them yet.
    cdef readonly Clock clock
    cdef Reduction tree
    cdef int[::1] age_column, column  # by node, of its age and its variable; -1 for none
    cdef int rate_column, variance_column  # of their logarithms

    cdef Normal law(self, int node) noexcept nogil
    # Adds the derivatives of the law's mean and of its log variance, each times a factor. Returns the new count.
    cdef int with_law(self, Entry *entries, int count, int node, double by_mean, double by_variance) noexcept nogil
    # The same for the branch's length, once the clock has caught up.
    cdef int with_length(self, Entry *entries, int count, int node) noexcept nogil

    cdef int with_duration(self, Entry *entries, int count, int node, double factor) noexcept nogil
    cdef int rate_column_at(self, int node) noexcept nogil
