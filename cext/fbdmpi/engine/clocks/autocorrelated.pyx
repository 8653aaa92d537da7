"""The autocorrelated clock of Thorne and Kishino (2002)."""

from libc.math cimport INFINITY, exp, log, sqrt

from fbdmpi.engine.clocks.clock cimport Clock, log_normal
from fbdmpi.engine.containers cimport add
from fbdmpi.engine.moves.normals cimport Normal, younger
from fbdmpi.engine.part cimport touch
from fbdmpi.engine.tree cimport duration

import numpy as np


cdef class Autocorrelated(Clock):
    """The variable is the logarithm of the rate at the branch's younger end. The root has the clock's own rate."""

    cdef int[::1] order
    cdef double[::1] node_rate

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.is_relaxed = True
        self.older_share = 0.5
        self.variance_power = -1
        self.order = np.zeros(self.tree.size, np.intc)
        self.node_rate = np.zeros(self.tree.size)

    def start_strict(self):
        self.variable[:] = log(self.rate.value[0])

    cdef double parent_variable(self, int node) noexcept nogil:
        cdef int parent = self.tree.parent[node]
        return self.log_rate if parent == self.tree.root else self.variable[parent]

    cdef void widen_touched(self) noexcept nogil:
        cdef int i
        for i in range(self.touched.count):
            add(self.touched, self.tree.child[2 * self.touched.nodes[i]])
            add(self.touched, self.tree.child[2 * self.touched.nodes[i] + 1])

    cdef void update_length(self, int node) noexcept nogil:
        cdef double rate = (exp(self.parent_variable(node)) + exp(self.variable[node])) / 2
        self.set_length(node, rate * duration(self.tree, node))

    cdef double scale_length(self, int node, double step) noexcept nogil:
        self.set_length(node, self.length[node] * exp(step))
        add(self.touched, node)
        touch(self)
        return step

    cdef double hold_lengths(self, double old_log_rate) noexcept nogil:
        """A length and the rate at the older end fix the rate at the younger end, and so on down to the tips."""
        cdef int top = self.top_of_touched(), i, node
        cdef double rate_ratio = exp(self.log_rate - old_log_rate), log_jacobian = 0, rate, variable
        if top < 0:
            return 0
        self.node_rate[top if top == self.tree.root else self.tree.parent[top]] = (
            self.rate.value[0] if top == self.tree.root else exp(self.parent_variable(top))
        )
        for i in range(self.tree.descend(top, &self.order[0])):
            node = self.order[i]
            if self.expected[node] == 0:
                continue
            rate = 2 * self.length[node] / duration(self.tree, node) - self.node_rate[self.tree.parent[node]]
            if not rate > 0:
                return -INFINITY
            self.node_rate[node], variable = rate, log(rate)
            log_jacobian += self.variable[node] - variable
            if self.touched.holds[node]:
                log_jacobian += log(rate_ratio * self.expected[node] / self.expected_now(node))
            self.set_variable(node, variable)
        return log_jacobian

    cdef int top_of_touched(self) noexcept nogil:
        """A node at or above all touched ones; -1 if there are none."""
        cdef int top = -1, i, node
        for i in range(self.touched.count):
            node = self.touched.nodes[i]
            if node == self.tree.root or not self.touched.holds[self.tree.parent[node]]:
                top = node if top < 0 else self.tree.root
        return top

    cdef Normal given_parent(self, int node) noexcept nogil:
        return younger(Normal(self.parent_variable(node), 0), self.dispersion * self.expected_now(node))

    cdef Normal given_both_ends(self, int lower, int upper) noexcept nogil:
        """A Brownian bridge, for the rate at the node between two branches."""
        cdef double below = self.expected_now(lower), above = self.expected_now(upper), share = above / (below + above)
        cdef double mean = share * self.variable[lower] + (1 - share) * self.parent_variable(upper)
        return Normal(mean, self.dispersion * below * share)

    cdef double log_at(self, Normal law, int node) noexcept nogil:
        return log_normal(self.variable[node] - law.mean, law.variance)

    cdef double draw_from(self, Normal law) noexcept nogil:
        return law.mean + sqrt(law.variance) * self.random.normal()

    cdef double log_term(self, int node) noexcept nogil:
        return self.log_at(self.given_parent(node), node)

    cdef double draw(self, int node) noexcept nogil:
        return self.draw_from(self.given_parent(node))

    cdef double centre(self, double expected, double log_rate, double dispersion) noexcept nogil:
        return log_rate

    cdef double spread(self, double expected, double dispersion) noexcept nogil:
        return sqrt(dispersion)

    cdef double merge(self, int lower, int upper) noexcept nogil:
        return self.log_at(self.given_both_ends(lower, upper), upper)

    cdef double split(self, int lower, int upper) noexcept nogil:
        self.set_variable(upper, self.draw_from(self.given_both_ends(lower, upper)))
        return self.merge(lower, upper)
