"""Moves for the ends of very short branches, where those of `ages` stick."""

from libc.math cimport INFINITY, exp, log, sqrt

from fbdmpi.engine.clocks.clock cimport HOLD_LENGTH, HOLD_QUANTILE
from fbdmpi.engine.moves.move cimport Move
from fbdmpi.engine.random cimport uniform
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport duration, is_split, oldest_child

cdef double SHORT = 0.03  # a share of the time between a split's oldest child and its parent


cdef enum:
    MOST = 8  # splits in a group


cdef struct Group:
    int count
    int nodes[MOST]
    double gap  # the shortest branch that leaves it downwards


cdef class Huddle(Move):
    """Shifts a split and the nearest few below it by one step.

    A short branch that keeps its length can change its duration only by a small factor, and so ties its two ends.
    """

    def __init__(self, str name, State state):
        super().__init__(name, state, [sqrt(state.tree.age[state.tree.root]) / 10, 0])

    cdef void run(self, int node) noexcept nogil:
        cdef int size = 2, i
        if node == self.tree.root or not is_split(self.tree, node):
            return
        while size < MOST and uniform(self.random) < 0.5:
            size += 1
        cdef Group group = self.gather(node, size), after
        cdef double above = duration(self.tree, node), room = group.gap + above
        cdef double step = min(self.tuning[0] * sqrt(room) * (0.2 + 2 * uniform(self.random) ** 2), room / 2)
        step *= self.random.bactrian()
        if group.count < 2 or not -group.gap < step < above:
            return
        for i in range(group.count):
            self.tree.set_age(group.nodes[i], self.tree.age[group.nodes[i]] + step)
        # The way back must gather the same splits, and rounding must leave every branch some time.
        after = self.gather(node, size)
        cdef bint is_reversible = after.gap > 0 and after.count == group.count
        for i in range(group.count):
            is_reversible = is_reversible and after.nodes[i] == group.nodes[i]
            is_reversible &= duration(self.tree, group.nodes[i]) > 0
        self.tune(0, self.decide(0 if is_reversible else -INFINITY, HOLD_LENGTH), 0.3)

    cdef Group gather(self, int top, int size) noexcept nogil:
        """Grows from the top along the shortest branch that leaves the group, and stops if that ends in a sample."""
        cdef int leaving[MOST + 1]
        cdef int nearest = 0, node, i
        cdef Group group
        group.count, leaving[0] = 0, top
        while group.count < size and is_split(self.tree, leaving[nearest]):
            node = group.nodes[group.count] = leaving[nearest]
            group.count += 1
            leaving[nearest], leaving[group.count] = self.tree.child[2 * node], self.tree.child[2 * node + 1]
            for i in range(group.count + 1):
                if duration(self.tree, leaving[i]) < duration(self.tree, leaving[nearest]):
                    nearest = i
        group.gap = duration(self.tree, leaving[nearest])
        return group


cdef class Nudge(Move):
    """Scales the odds of a split's place between its neighbours, and mostly skips one that is close to neither."""

    def __init__(self, str name, State state):
        super().__init__(name, state)

    cdef void run(self, int node) noexcept nogil:
        if node == self.tree.root or not is_split(self.tree, node):
            return
        cdef double low = oldest_child(self.tree, node), high = self.tree.age[self.tree.parent[node]]
        cdef double below = self.tree.age[node] - low, above = high - self.tree.age[node]
        if uniform(self.random) >= effort(below, above):
            return
        cdef double age = low + (high - low) / (1 + above / below * exp(1.5 * self.random.bactrian()))
        if low < age < high:
            self.tree.set_age(node, age)
            self.decide(log(weight(age - low, high - age) / weight(below, above)), HOLD_QUANTILE)


cdef inline double effort(double below, double above) noexcept nogil:
    return min(SHORT * (below + above) / min(below, above), 1)


cdef inline double weight(double below, double above) noexcept nogil:
    """The effort, times the Jacobian of the log odds."""
    return effort(below, above) * below * above
