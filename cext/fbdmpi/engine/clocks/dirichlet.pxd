from fbdmpi.engine.categories cimport Categories
from fbdmpi.engine.clocks.paced cimport Paced
from fbdmpi.engine.parameters cimport Parameter


cdef class DirichletClock(Paced):
    cdef Categories categories
    cdef readonly Parameter concentration
    cdef readonly Parameter count  # of the categories that hold a branch, for the log
    cdef double process_term
    cdef int rates_moved  # whether the open proposal changed the rates of categories
    cdef int lifted_joint

    cdef void group(self, bint also_without_branch) noexcept nogil
    # Call after changing the categories other than through `rates_moved`.
    cdef void update_process(self) noexcept nogil
    cdef double log_base(self, double variable) noexcept nogil
