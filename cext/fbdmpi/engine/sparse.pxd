cimport cython


@cython.final
cdef class Pattern:
    # Where a sparse symmetric matrix and its Cholesky factor L have entries. Their values are an array of their own.
    #
    # A matrix is a sum of contributions, which come in the same order every time. So their places are found once.
    cdef int size, count  # the rows, and the contributions
    cdef int[:, ::1] pairs  # each contribution's row and column, and the one before it in that row
    cdef int[::1] slot  # its index among the values
    cdef int[::1] start, row  # column j has the values from start[j], its diagonal, to before start[j + 1]
    cdef int[::1] last, parent, seen, filled

    cdef void begin(self, int size) noexcept nogil
    cdef void note(self, int first, int second) noexcept nogil
    cdef void finish(self) noexcept nogil
    cdef void list_factor(self, bint is_counting) noexcept nogil

    # Replaces a matrix by L. Returns the log determinant of L, which is not finite unless it is positive definite.
    cdef double factorise(self, double *values) noexcept nogil
    # With L, these replace a vector by itself times the inverse of L, the inverse of L', and L'.
    cdef void solve(self, const double *values, double *vector) noexcept nogil
    cdef void solve_transposed(self, const double *values, double *vector) noexcept nogil
    cdef void multiply_transposed(self, const double *values, double *vector) noexcept nogil
