from fbdmpi.engine.random cimport Random


cdef class Categories:
    # Items grouped by equal values, as a Dirichlet process groups them. The values are the state; this is a workspace.
    cdef int count
    cdef double[::1] value, weight  # of each category; `weight` has room for as many candidates as were asked for
    cdef int[::1] size

    cdef void empty(self) noexcept nogil
    # Seats an item, and returns its category.
    cdef int add(self, double value) noexcept nogil
    # Unseats an item, and returns whether it sat alone. Categories may change their numbers.
    cdef bint remove(self, double value) noexcept nogil
    # The number of the category with a value; `count` if there is none.
    cdef int find(self, double value) noexcept nogil
    # Of the grouping alone.
    cdef double log_probability(self, double concentration) noexcept nogil
    # Draws an index in proportion to the exponentials of the first so many weights, which it overwrites.
    cdef int choose(self, Random random, int options) noexcept nogil
    # Its two halves. The first returns the log of the sum.
    cdef double accumulate(self, int options) noexcept nogil
    cdef int pick(self, Random random, int options) noexcept nogil
