from fbdmpi.engine.journal cimport Journal


cdef struct Interval:
    # Spans (start, the next one's start]. All fields are doubles, so that the journal can copy them in a loop.
    double start, rho  # rho is the probability of being sampled at exactly `start`
    double birth, death, sampling, log_birth, log_sampling
    double speed  # A of Zhang et al. (2016), equation 3
    double alpha, beta, gamma  # birth times: survival's limit, minus its other root, and extinction's limit
    double survival, extinction  # of a lineage just older than `start`: of leaving a sample, and of not
    double log_weight  # log Q just older than `start`
    double log_horizon_tip  # a tip sampled at `start`, without the factor for leaving no later sample
    double log_extinction_after  # that factor


cdef struct Lineage:
    double log_weight  # log Q, where a branch weighs Q(top) / Q(bottom)
    double survival, extinction


cdef class Skyline:
    # Birth, death and sampling rates that are constant in intervals, from the present back.
    cdef Journal journal
    cdef double[:, ::1] storage
    cdef Interval *intervals
    cdef int count

    # Call for each interval in turn. `growth` is birth less death, which subtraction would ruin at high turnover.
    cdef void set_interval(
        self, int index, double start, double rho, double birth, double death, double sampling, double growth
    ) noexcept nogil
    cdef Interval *interval_at(self, double age) noexcept nogil


cdef Lineage lineage_at(Interval *interval, double age) noexcept nogil
