"""The bookkeeping of a Dirichlet process."""

from libc.math cimport INFINITY, exp, lgamma, log

from fbdmpi.engine.random cimport uniform
from fbdmpi.engine.search cimport count_below

import numpy as np


cdef class Categories:
    def __init__(self, int items, int candidates):
        self.value, self.weight = np.zeros((2, items + candidates))
        self.size = np.zeros(items, np.intc)

    cdef void empty(self) noexcept nogil:
        self.count = 0

    cdef int find(self, double value) noexcept nogil:
        cdef int category = 0
        while category < self.count and self.value[category] != value:
            category += 1
        return category

    cdef int add(self, double value) noexcept nogil:
        cdef int category = self.find(value)
        if category == self.count:
            self.value[category], self.size[category] = value, 0
            self.count += 1
        self.size[category] += 1
        return category

    cdef bint remove(self, double value) noexcept nogil:
        cdef int category = self.find(value)
        self.size[category] -= 1
        if self.size[category]:
            return False
        self.count -= 1
        self.value[category], self.size[category] = self.value[self.count], self.size[self.count]
        return True

    cdef double log_probability(self, double concentration) noexcept nogil:
        cdef double total = self.count * log(concentration)
        cdef int category, items = 0
        for category in range(self.count):
            total += lgamma(self.size[category])
            items += self.size[category]
        return total + lgamma(concentration) - lgamma(concentration + items)

    cdef int choose(self, Random random, int options) noexcept nogil:
        self.accumulate(options)
        return self.pick(random, options)

    cdef double accumulate(self, int options) noexcept nogil:
        cdef double largest = -INFINITY, total = 0
        cdef int option
        for option in range(options):
            largest = max(largest, self.weight[option])
        for option in range(options):
            total += exp(self.weight[option] - largest)
            self.weight[option] = total
        return largest + log(total)

    cdef int pick(self, Random random, int options) noexcept nogil:
        return count_below(&self.weight[0], options - 1, 1, self.weight[options - 1] * uniform(random), True)
