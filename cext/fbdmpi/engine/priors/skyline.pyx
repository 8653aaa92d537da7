"""The fate of one lineage under a skyline birth-death process with sampling.

The usual formulas subtract nearly equal numbers when turnover is near 1 and fossils are rare, which is where
real analyses live. These are the same formulas rearranged into sums of positive terms.
"""

from libc.math cimport exp, expm1, log, log1p, sqrt

from fbdmpi.engine.journal cimport put

import numpy as np

cdef int FIELDS = sizeof(Interval) // sizeof(double)


cdef Lineage lineage_at(Interval *interval, double age) noexcept nogil:
    cdef double time = age - interval.start, exponent = interval.speed * time, decay, span, divisor
    cdef Lineage lineage
    if exponent > 0.01:
        decay = exp(-exponent)
        span = (1 - decay) / interval.speed
    else:
        span = -expm1(-exponent) / interval.speed if exponent > 0 else time
        decay = 1 - span * interval.speed
    divisor = decay + (interval.birth * interval.survival + interval.beta) * span
    lineage.log_weight = interval.log_weight - exponent - 2 * log(divisor)
    lineage.survival = (
        interval.survival * decay + (interval.alpha * interval.survival + interval.sampling) * span
    ) / divisor
    lineage.extinction = (
        interval.extinction * decay + (interval.death - interval.gamma * interval.extinction) * span
    ) / divisor
    return lineage


cdef void set_rates(Interval *interval, double birth, double death, double sampling, double growth) noexcept nogil:
    cdef double net = growth - sampling, product = birth * sampling
    interval.birth, interval.death, interval.sampling = birth, death, sampling
    interval.log_birth, interval.log_sampling = log(birth), log(sampling)
    interval.speed = sqrt(net * net + 4 * product)
    cdef double larger = (interval.speed + abs(net)) / 2, smaller = product / larger if product > 0 else 0
    interval.alpha = larger if net > 0 else smaller
    interval.beta = smaller if net > 0 else larger
    interval.gamma = 2 * birth * death / (birth + death + sampling + interval.speed) if death > 0 else 0


cdef class Skyline:
    def __init__(self, Journal journal, int count):
        self.journal = journal
        self.count = count
        self.storage = np.zeros((count, FIELDS))
        self.intervals = <Interval *>&self.storage[0, 0]

    cdef void set_interval(
        self, int index, double start, double rho, double birth, double death, double sampling, double growth
    ) noexcept nogil:
        cdef Interval new
        cdef Lineage younger
        cdef int field
        younger.log_weight, younger.survival, younger.extinction = 0, 0, 1
        if index > 0:
            younger = lineage_at(&self.intervals[index - 1], start)
        new.start, new.rho = start, rho
        set_rates(&new, birth, death, sampling, growth)
        new.survival = rho + (1 - rho) * younger.survival
        new.extinction = (1 - rho) * younger.extinction
        new.log_weight = younger.log_weight + log1p(-rho) if index > 0 else 0
        new.log_horizon_tip = log(rho) - new.log_weight
        new.log_extinction_after = log(younger.extinction)
        for field in range(FIELDS):
            put(self.journal, &self.storage[index, field], (<double *>&new)[field])

    cdef Interval *interval_at(self, double age) noexcept nogil:
        cdef int low = 0, high = self.count - 1, middle
        while low < high:
            middle = (low + high + 1) // 2
            if self.intervals[middle].start < age:
                low = middle
            else:
                high = middle - 1
        return self.intervals + low
