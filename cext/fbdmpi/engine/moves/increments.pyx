"""The laws of the autocorrelated clocks' variables, with their derivatives."""

from libc.math cimport exp, log

from fbdmpi.engine.moves.local_normal cimport with_entry
from fbdmpi.engine.moves.normals cimport younger
from fbdmpi.engine.tree cimport duration

import numpy as np


cdef class Increments:
    def __init__(self, Clock clock):
        self.clock, self.tree = clock, clock.tree
        self.column = np.full(self.tree.size, -1, np.intc)

    cdef Normal law(self, int node) noexcept nogil:
        return Normal(0, 0)

    cdef int with_law(self, Entry *entries, int count, int node, double by_mean, double by_variance) noexcept nogil:
        return count

    cdef int with_length(self, Entry *entries, int count, int node) noexcept nogil:
        return count

    cdef int with_duration(self, Entry *entries, int count, int node, double factor) noexcept nogil:
        if node == self.tree.root:
            return count
        count = with_entry(entries, count, self.age_column[node], -factor)
        return with_entry(entries, count, self.age_column[self.tree.parent[node]], factor)

    cdef int rate_column_at(self, int node) noexcept nogil:
        return self.rate_column if node == self.tree.root else self.column[node]


cdef class NodeIncrements(Increments):
    """Of `Autocorrelated`."""

    cdef Normal law(self, int node) noexcept nogil:
        cdef double variance = self.clock.variance.value[0] * self.clock.expected_now(node)
        cdef int parent = self.tree.parent[node]
        cdef double above = log(self.clock.rate.value[0]) if parent == self.tree.root else self.clock.variable[parent]
        return younger(Normal(above, 0), variance)

    cdef int with_law(self, Entry *entries, int count, int node, double by_mean, double by_variance) noexcept nogil:
        by_variance -= by_mean * self.clock.dispersion * self.clock.expected[node] / 2
        count = with_entry(entries, count, self.rate_column_at(self.tree.parent[node]), by_mean)
        count = self.with_duration(entries, count, node, by_variance / duration(self.tree, node))
        count = with_entry(entries, count, self.rate_column, by_variance)
        return with_entry(entries, count, self.variance_column, by_variance)

    cdef int with_length(self, Entry *entries, int count, int node) noexcept nogil:
        cdef double length = self.clock.length[node], time = duration(self.tree, node)
        cdef double own = exp(self.clock.variable[node]) * time / 2
        count = with_entry(entries, count, self.column[node], own)
        count = with_entry(entries, count, self.rate_column_at(self.tree.parent[node]), length - own)
        return self.with_duration(entries, count, node, length / time)


cdef class MidpointIncrements(Increments):
    """Of `GeometricBrownian`. A second child follows its sister too, as far as they share their way."""

    cdef Normal law(self, int node) noexcept nogil:
        cdef int parent = self.tree.parent[node], sister = self.elder_sister(node)
        cdef double half = self.clock.variance.value[0] / 2, own = duration(self.tree, node), share
        cdef double above = duration(self.tree, parent), mean = log(own) + self.midpoint(parent)
        if sister < 0:
            return Normal(mean - half * (own + above) / 2, half * (own + above))
        share = above / (above + duration(self.tree, sister))
        mean += share * (self.midpoint(sister) - self.midpoint(parent))
        return Normal(mean - half * own / 2, half * (own + (1 - share) * above))

    cdef int with_law(self, Entry *entries, int count, int node, double by_mean, double by_variance) noexcept nogil:
        cdef int parent = self.tree.parent[node], sister = self.elder_sister(node)
        cdef double own = duration(self.tree, node), above = duration(self.tree, parent), share = 0, by_share = 0
        cdef double by_drift = -by_mean * self.clock.dispersion / 4, lag = above if sister < 0 else 0
        if sister >= 0:
            share = above / (above + duration(self.tree, sister))
            by_share = by_mean * (self.midpoint(sister) - self.midpoint(parent)) / (above + duration(self.tree, sister))
        cdef double by_span = by_variance / (own + (1 - share) * above)
        cdef double by_above = by_span * (1 - share) ** 2 + (by_drift if sister < 0 else by_share * (1 - share))
        count = self.with_duration(entries, count, node, by_mean / own + by_drift + by_span)
        count = self.with_midpoint(entries, count, parent, by_mean * (1 - share), by_above)
        if sister >= 0:
            count = self.with_midpoint(entries, count, sister, by_mean * share, (by_span * share - by_share) * share)
        return with_entry(entries, count, self.variance_column, by_variance + by_drift * (own + lag))

    cdef int with_length(self, Entry *entries, int count, int node) noexcept nogil:
        return with_entry(entries, count, self.column[node], self.clock.length[node])

    cdef int with_midpoint(self, Entry *entries, int count, int node, double factor, double by_time) noexcept nogil:
        count = with_entry(entries, count, self.rate_column_at(node), factor)
        return self.with_duration(entries, count, node, by_time - factor / duration(self.tree, node))

    cdef inline double midpoint(self, int node) noexcept nogil:
        if node == self.tree.root:
            return log(self.clock.rate.value[0])
        return self.clock.variable[node] - log(duration(self.tree, node))

    cdef inline int elder_sister(self, int node) noexcept nogil:
        cdef int first = self.tree.child[2 * self.tree.parent[node]]
        return first if first != node and self.column[first] >= 0 else -1
