cimport cython

from fbdmpi.engine.state cimport State


cdef struct Place:
    int node  # of the time tree
    int parent, second  # places; -1 for none. A split's first child has the place after its own.
    int coordinate  # -1 if its age is fixed
    double floor  # the oldest hard minimum at or below it
    double age, duration, log_duration
    double by_age, by_log_duration  # derivatives of a log density, each with all the others held


@cython.final
cdef class AgeRatios:
    # The ages of the time tree as unbounded coordinates: the logarithm of the root's age above its floor, and the logit
    # of each other split's age between its floor and its parent.
    #
    # Chains number the splits of one topology differently. So what is learnt goes by places, which are a preorder that
    # takes first the child with the lowest taxon.
    cdef State state
    cdef Place *places
    cdef readonly int size, coordinates
    cdef int[::1] order, lowest
    cdef double[::1] floors

    # From the tree.
    cdef void read(self) noexcept nogil
    cdef int add_places(self, int node, int parent, int place) noexcept nogil
    cdef void get_position(self, double *position) noexcept nogil
    # Sets the places' ages, and clears their derivatives. False if rounding leaves a branch no duration.
    cdef bint set_position(self, const double *position) noexcept nogil
    cdef bint measure(self) noexcept nogil
    # Writes the ages to the tree.
    cdef void propose(self) noexcept nogil
    # Of the ages by the coordinates.
    cdef double log_jacobian(self) noexcept nogil
    # The gradient by the coordinates of the log density and that Jacobian. It uses up the places' derivatives.
    cdef void get_force(self, double *force) noexcept nogil


cdef inline double age_by_coordinate(const Place *own) noexcept nogil:
    cdef double excess = own.age - own.floor
    return excess * own.duration / (excess + own.duration) if own.parent >= 0 else excess
