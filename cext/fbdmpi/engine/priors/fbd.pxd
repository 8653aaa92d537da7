from fbdmpi.engine.containers cimport NodeSet, Objects
from fbdmpi.engine.parameters cimport Parameter
from fbdmpi.engine.priors.skyline cimport Skyline
from fbdmpi.engine.priors.tree_prior cimport TreePrior


cdef struct Rates:
    double birth, death, sampling, growth


cdef class FossilizedBirthDeath(TreePrior):
    cdef Skyline skyline
    cdef double[::1] starts, rhos
    cdef Objects rates  # three for each of `starts`
    cdef bint rates_are_direct, is_diversified, has_origin
    cdef Parameter origin
    cdef int[::1] horizon_of  # for each tip, the skyline's interval at whose start it was sampled, or -1
    cdef double fixed_cutoff, unsampled
    cdef double youngest_age
    cdef int youngest_node

    cdef void update(self, NodeSet nodes) noexcept nogil
    cdef void update_all(self) noexcept nogil
    # Recomputes every node's term under the present skyline, and returns their sum.
    cdef double update_terms(self) noexcept nogil
    cdef double node_term(self, int node) noexcept nogil

    cdef bint parameters_changed(self) noexcept nogil
    cdef bint follow_youngest(self) noexcept nogil
    cdef void find_youngest(self) noexcept nogil
    cdef Rates rates_of(self, int index) noexcept nogil
    cdef double update_skyline(self) noexcept nogil
    cdef double log_conditioned(self, double age) noexcept nogil
    cdef double tip_term(self, int tip) noexcept nogil
