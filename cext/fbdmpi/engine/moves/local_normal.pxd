cimport cython

from fbdmpi.engine.random cimport Random
from fbdmpi.engine.sparse cimport Pattern

cdef enum:
    MOST_ENTRIES = 8  # of a quantity


cdef struct Entry:
    int column  # of a variable
    double value  # a derivative by it


cdef struct Quantity:
    double value, damping  # the latter is the precision of its anchor
    int count
    Entry entries[MOST_ENTRIES]


@cython.final
cdef class LocalNormal:
    # The Gauss-Newton approximation of a posterior about one state, whose matrix is sparse in the variables.
    #
    # A step draws an anchor near each of some quantities, and then a new state from the approximation given the
    # anchors. So it goes a short way where only the prior speaks, and draws afresh what the data know well.
    #
    # The first quantities, one for each variable, are the coordinates in which the step is straight. A coordinate's
    # first entry is its own variable's, and the others are those of earlier coordinates. The further quantities are
    # those in which the log density is curved, but whose slope is unknown.
    cdef Pattern pattern
    cdef double[::1] precision, slope, mean, change
    cdef Quantity *quantities
    cdef int listed, contributed  # so far: the quantities, and the contributions to the matrix
    cdef bint is_laying_out
    cdef double damping  # the precision of an anchor, over the curvature in its quantity
    cdef double log_scale  # the constants of a step's density and of the posterior, both by the coordinates

    # The terms that follow, up to `finish`, only shape the pattern. That holds until they involve other variables.
    cdef void lay_out(self, int size) noexcept nogil
    cdef void begin(self, double damping) noexcept nogil
    # The log density has this slope and, negated, this curvature in something whose derivatives are the entries.
    cdef void add_term(self, Entry *entries, int count, double slope, double curvature) noexcept nogil
    # The same for `quantities[listed]`, which gets an anchor.
    cdef void add_quantity(self, double slope, double curvature) noexcept nogil
    cdef bint finish(self) noexcept nogil
    # Writes the anchors and the coordinates' steps. Returns the log of the Hastings ratio's factor from this state.
    cdef double draw(self, Random random, double *anchors, double *steps) noexcept nogil
    # The same factor for the way back from here.
    cdef double log_return(self, const double *anchors, const double *steps) noexcept nogil
    # Sets `mean`, in the units of the matrix's factor. Returns the anchors' log density.
    cdef double aim(self, const double *anchors) noexcept nogil


cdef inline Quantity *next_quantity(LocalNormal normal, double value, int column, double derivative) noexcept nogil:
    cdef Quantity *own = normal.quantities + normal.listed
    own.value, own.count = value, with_entry(own.entries, 0, column, derivative)
    return own


cdef inline int with_entry(Entry *entries, int count, int column, double value) noexcept nogil:
    # Returns the new count. A variable that is held has the column -1.
    cdef int i
    if column < 0:
        return count
    for i in range(count):
        if entries[i].column == column:
            entries[i].value += value
            return count
    entries[count] = Entry(column, value)
    return count + 1
