"""The age of the root, together with the share of each of its two branches in their length."""

from libc.math cimport INFINITY, exp, log

from fbdmpi.engine.clocks.clock cimport HOLD_LENGTH, HOLD_VARIABLE, Clock
from fbdmpi.engine.clocks.independent cimport Independent
from fbdmpi.engine.moves.move cimport SCALAR_TARGET, Move, StepSize
from fbdmpi.engine.moves.past_side_trees cimport parent_age
from fbdmpi.engine.moves.springs cimport has_fixed_age
from fbdmpi.engine.parameters cimport Real
from fbdmpi.engine.random cimport below
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport duration, is_split, oldest_child, sibling

import numpy as np

cdef enum:
    ROOT_AGE, ROOT_RATE, CHILD_AGE, KINDS

cdef int DEPTHS = 3  # at which the clade that stays may begin
# Of the logarithm of the root's height. It is not tuned, since it must reach past a shift of the tree's rates.
cdef double WIDE_STEP = 1.5


cdef class RootAlongBranch(Move):
    """Scales the root's height above its children. It keeps the sum of its two lengths, and their rates' ratio.

    The data see only that sum. With both lengths held, the shorter branch would pin the root.
    """

    cdef StepSize *step

    def __init__(self, str name, State state):
        super().__init__(name, state)
        self.step = self.learns_step("step", size=0.3)

    cdef void run(self, int node) noexcept nogil:
        cdef int root = self.state.characters.root, i
        if not is_split(self.tree, root) or has_fixed_age(self, root):
            return
        cdef int first = self.state.characters.child[2 * root], second = self.state.characters.child[2 * root + 1]
        cdef double low = oldest_child(self.tree, root), step = self.step.size * self.random.bactrian()
        cdef double age = low + (self.tree.age[root] - low) * exp(step), change = -self.log_ratio(first, second)
        if not low < age < parent_age(self.tree, root):
            return
        self.tree.set_age(root, age)
        change += self.log_ratio(first, second)
        for i in range(self.state.clocks.count):
            if (<Clock>self.state.clocks.items[i]).is_independent:
                reshare(<Independent>self.state.clocks.items[i], first, second, change)
        self.tune(self.step, self.decide(step, HOLD_LENGTH), SCALAR_TARGET)

    cdef double log_ratio(self, int first, int second) noexcept nogil:
        return log(duration(self.state.characters, first) / duration(self.state.characters, second))


cdef class RootRidge(Move):
    """Under the autocorrelated clock, changes the root's age, its rate, or the age of its child with fewer taxa.

    The larger side keeps its rates. The smaller takes up the change with its lengths held, and the root's two branches
    keep their sum. With every length held, the change would run down the larger side too, where some rate forbids it.
    """

    cdef Clock clock
    cdef StepSize *steps  # by kind

    def __init__(self, str name, State state, Clock clock, int kinds=KINDS):
        super().__init__(name, state)
        self.clock, self.steps = clock, self.learns_step("step", size=0.3, count=kinds)

    cdef void run(self, int node) noexcept nogil:
        cdef int root = self.clock.tree.root, kind = below(self.random, KINDS)
        if not is_split(self.tree, root):
            return
        cdef int small = self.smaller_child(root), large = sibling(self.clock.tree, small)
        node = small if kind == CHILD_AGE else root
        if not (self.clock.rate.coordinate.shape[0] > 0 if kind == ROOT_RATE else self.is_free(node)):
            return
        cdef double step = self.steps[kind].size * self.random.bactrian(), before = duration(self.clock.tree, large)
        cdef double log_hastings = self.scale_rate(exp(step)) if kind == ROOT_RATE else self.scale_height(node, step)
        if kind != CHILD_AGE and log_hastings > -INFINITY:
            log_hastings += self.share(small, large) + log(duration(self.clock.tree, large) / before)
        self.tune(self.steps + kind, self.decide(log_hastings, HOLD_LENGTH), SCALAR_TARGET)

    cdef int smaller_child(self, int node) noexcept nogil:
        cdef int *room = &self.clock.tree.listed[0]
        cdef int size = self.clock.tree.descend(self.clock.tree.child[2 * node], room)
        return self.clock.tree.child[2 * node + (2 * size > self.clock.tree.descend(node, room))]

    cdef bint is_free(self, int node) noexcept nogil:
        return is_split(self.tree, node) and not has_fixed_age(self, node)

    cdef double scale_rate(self, double factor) noexcept nogil:
        """The variance is per substitution at that rate, so it changes inversely."""
        cdef double log_jacobian = (<Real>self.clock.rate).scale(factor)
        if self.clock.variance.coordinate.shape[0]:
            log_jacobian += (<Real>self.clock.variance).scale(1 / factor)
        return log_jacobian

    cdef double scale_height(self, int node, double step) noexcept nogil:
        cdef double low = oldest_child(self.tree, node)
        self.tree.set_age(node, low + (self.tree.age[node] - low) * exp(step))
        return step if self.is_in_order(node) else -INFINITY

    cdef bint is_in_order(self, int node) noexcept nogil:
        return oldest_child(self.tree, node) < self.tree.age[node] < parent_age(self.tree, node)

    cdef double share(self, int small, int large) noexcept nogil:
        """Gives the larger side the length at which it keeps its rate. Returns minus infinity if none is left."""
        cdef double rate = (self.clock.rate.value[0] + exp(self.clock.variable[large])) / 2
        cdef double gain = rate * duration(self.clock.tree, large) - self.clock.length[large]
        if not gain < self.clock.length[small]:
            return -INFINITY
        self.clock.scale_length(large, log(1 + gain / self.clock.length[large]))
        self.clock.scale_length(small, log(1 - gain / self.clock.length[small]))
        return 0


cdef class RootWithChild(RootRidge):
    """Changes the root's age while both its branches keep their rates. The smaller child's age follows."""

    cdef void run(self, int node) noexcept nogil:
        cdef int root = self.clock.tree.root
        if not self.is_free(root):
            return
        cdef int small = self.smaller_child(root)
        if self.is_free(small):
            self.decide(self.move(root, small, WIDE_STEP * self.random.normal()), HOLD_LENGTH)

    cdef double move(self, int root, int small, double step) noexcept nogil:
        """Returns the log Jacobian: of the root's height, the larger side's length and the smaller's duration."""
        cdef int large = sibling(self.clock.tree, small)
        cdef double length = self.clock.length[small], span = duration(self.clock.tree, small)
        self.tree.set_age(root, self.tree.age[large] + duration(self.clock.tree, large) * exp(step))
        if self.share(small, large) == -INFINITY:
            return -INFINITY
        cdef double growth = self.clock.length[small] / length
        self.tree.set_age(small, self.tree.age[root] - span * growth)
        return 2 * step + log(growth) if self.is_in_order(root) and self.is_in_order(small) else -INFINITY


cdef class OutgroupPace(RootRidge):
    """Makes all that lies outside a large clade older and slower, or younger and faster. Only its stem changes length.

    The rate at the tip of a long branch can be near 0, and then takes up nothing. So outgroups must move with the root.
    """

    cdef int[::1] outside

    def __init__(self, str name, State state, Clock clock):
        super().__init__(name, state, clock, DEPTHS)
        self.outside = np.zeros(self.tree.size, np.intc)

    cdef void run(self, int node) noexcept nogil:
        cdef int depth = below(self.random, DEPTHS), clade = self.clock.tree.root, count, i
        for _ in range(depth + 1):
            if clade < self.tree.tips:
                return
            clade = sibling(self.clock.tree, self.smaller_child(clade))
        count = self.list_outside(clade)
        if not (count and self.clock.rate.coordinate.shape[0]):
            return
        cdef double step = self.steps[depth].size * self.random.bactrian(), log_jacobian = self.scale_rate(exp(-step))
        for i in range(count):
            node = self.outside[i]
            if node >= self.tree.tips:
                self.tree.set_age(node, self.tree.age[node] * exp(step))
                log_jacobian += step
            if self.clock.expected[node] > 0:
                self.clock.set_variable(node, self.clock.variable[node] - step)
        if not parent_age(self.tree, clade) > self.tree.age[clade]:
            log_jacobian = -INFINITY
        self.tune(self.steps + depth, self.decide(log_jacobian, HOLD_VARIABLE), SCALAR_TARGET)

    cdef int list_outside(self, int clade) noexcept nogil:
        """Returns their number; 0 if a fossil or a fixed age is among them."""
        cdef int count = 1, i = 0, node, side
        self.outside[0] = self.tree.root
        while i < count:
            node, i = self.outside[i], i + 1
            if node < self.tree.tips:
                if self.tree.age[node] > 0:
                    return 0
            elif not self.is_free(node):
                return 0
            else:
                for side in range(2):
                    self.outside[count] = self.tree.child[2 * node + side]
                    count += self.outside[count] != clade
        return count


cdef inline void reshare(Independent clock, int first, int second, double change) noexcept nogil:
    clock.share(first, second, clock.log_sum(first, second), clock.variable[first] - clock.variable[second] + change)
