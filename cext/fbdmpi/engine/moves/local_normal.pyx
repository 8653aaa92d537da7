"""Steps of many variables by auxiliary anchors (Titsias and Papaspiliopoulos 2018), under a Gauss-Newton matrix."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport isfinite, log, sqrt

import numpy as np


@cython.final
cdef class LocalNormal:
    def __init__(self, Pattern pattern, int most_quantities):
        self.pattern, self.precision = pattern, np.zeros(1)
        self.slope, self.mean, self.change = np.zeros((3, most_quantities))
        self.quantities = <Quantity *>PyMem_Calloc(most_quantities, sizeof(Quantity))
        if self.quantities == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.quantities)

    cdef void lay_out(self, int size) noexcept nogil:
        self.listed, self.is_laying_out = 0, True
        self.pattern.begin(size)

    cdef void begin(self, double damping) noexcept nogil:
        cdef int values = self.pattern.start[self.pattern.size]
        if values > self.precision.shape[0]:
            with gil:
                self.precision = np.zeros(2 * values)
        self.listed, self.contributed, self.log_scale, self.damping = 0, 0, 0, damping
        self.precision[:values] = 0
        self.slope[:self.pattern.size] = 0

    cdef void add_term(self, Entry *entries, int count, double slope, double curvature) noexcept nogil:
        cdef int *slot = &self.pattern.slot[0] + self.contributed
        cdef double factor
        cdef int i, j
        for i in range(count):
            if self.is_laying_out:
                for j in range(i + 1):
                    self.pattern.note(entries[i].column, entries[j].column)
                continue
            self.slope[entries[i].column] += slope * entries[i].value
            factor = curvature * entries[i].value
            for j in range(i + 1):
                self.precision[slot[j]] += factor * entries[j].value
            slot += i + 1
        self.contributed += count * (count + 1) // 2

    cdef void add_quantity(self, double slope, double curvature) noexcept nogil:
        cdef Quantity *own = self.quantities + self.listed
        cdef double pivot = own.entries[0].value if self.listed < self.pattern.size else 1
        own.damping = curvature * self.damping
        self.add_term(own.entries, own.count, slope, curvature + own.damping)
        self.log_scale += log(sqrt(own.damping) / (pivot * pivot))
        self.listed += 1

    cdef bint finish(self) noexcept nogil:
        if self.is_laying_out:
            self.is_laying_out = False
            self.pattern.finish()
        else:
            self.log_scale += self.pattern.factorise(&self.precision[0])
        return isfinite(self.log_scale)

    cdef double draw(self, Random random, double *anchors, double *steps) noexcept nogil:
        cdef double deviate, total
        cdef Quantity *own
        cdef int i, j
        for i in range(self.listed):
            anchors[i] = self.quantities[i].value + random.normal() / sqrt(self.quantities[i].damping)
        total = self.log_scale + self.aim(anchors)
        for i in range(self.pattern.size):
            deviate = random.normal()
            total -= deviate * deviate / 2
            self.change[i] = self.mean[i] + deviate
        self.pattern.solve_transposed(&self.precision[0], &self.change[0])
        for i in range(self.pattern.size):
            own, steps[i] = self.quantities + i, 0
            for j in range(own.count):
                steps[i] += own.entries[j].value * self.change[own.entries[j].column]
        return total

    cdef double log_return(self, const double *anchors, const double *steps) noexcept nogil:
        cdef double rest, total = self.log_scale + self.aim(anchors)
        cdef Quantity *own
        cdef int i, j
        for i in range(self.pattern.size):
            own, rest = self.quantities + i, -steps[i]
            for j in range(1, own.count):
                rest -= own.entries[j].value * self.change[own.entries[j].column]
            self.change[own.entries[0].column] = rest / own.entries[0].value
        self.pattern.multiply_transposed(&self.precision[0], &self.change[0])
        for i in range(self.pattern.size):
            total -= (self.change[i] - self.mean[i]) ** 2 / 2
        return total

    cdef double aim(self, const double *anchors) noexcept nogil:
        cdef double pull, total = 0
        cdef Quantity *own
        cdef int i, j
        for i in range(self.pattern.size):
            self.mean[i] = self.slope[i]
        for i in range(self.listed):
            own = self.quantities + i
            pull = own.damping * (anchors[i] - own.value)
            total -= pull * (anchors[i] - own.value) / 2
            for j in range(own.count):
                self.mean[own.entries[j].column] += pull * own.entries[j].value
        self.pattern.solve(&self.precision[0], &self.mean[0])
        return total
