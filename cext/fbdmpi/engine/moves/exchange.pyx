"""Exchanges of two nearby subtrees."""

from libc.math cimport INFINITY, log

from fbdmpi.engine.clocks.clock cimport HOLD_LENGTH
from fbdmpi.engine.moves.topology cimport TopologyMove
from fbdmpi.engine.random cimport below
from fbdmpi.engine.tree cimport is_ancestor, is_split, oldest_child, sibling


cdef class Exchange(TopologyMove):
    """Swaps a subtree with its uncle, or with one further off, so that fossils do not stand in the way.

    Both keep their branch lengths. No age need change, so it also works next to nodes of fixed age.
    """

    cdef void run(self, int node) noexcept nogil:
        if node == self.tree.root or is_ancestor(self.tree, node):
            return
        self.pruned.cut(node)
        cdef bint rising = below(self.random, 2)
        cdef int other = self.walk(self.pruned.left_behind, 1 + self.walk_length(0.6), &rising)
        if other < 0 or rising or is_ancestor(self.tree, other):
            return
        cdef int parent = self.tree.parent[node], other_parent = self.tree.parent[other]
        if self.tree.parent[parent] == other_parent and below(self.random, 2):
            self.exchange_and_slide(node, other)
        elif self.tree.parent[other_parent] == parent and below(self.random, 2):
            self.exchange_and_slide(other, node)
        elif self.tree.age[node] < self.tree.age[other_parent] and self.tree.age[other] < self.tree.age[parent]:
            self.exchange(node, other, self.tree.age[parent], 0)

    cdef void exchange_and_slide(self, int nephew, int uncle) noexcept nogil:
        """The nephew's parent keeps its relative place between its children and its own parent."""
        cdef int joint = self.tree.parent[nephew]
        if not is_split(self.tree, joint):
            return
        cdef double high = self.tree.age[self.tree.parent[joint]]
        cdef double low = max(self.tree.age[uncle], self.tree.age[sibling(self.tree, nephew)])
        cdef double scale = (high - low) / (high - oldest_child(self.tree, joint))
        cdef double age = high - (high - self.tree.age[joint]) * scale
        if low < age < high:
            self.exchange(nephew, uncle, age, log(scale))

    cdef void exchange(self, int first, int second, double age, double log_hastings) noexcept nogil:
        """`age` is the new age of the first one's parent."""
        cdef bint first_has_data = self.state.characters.top[first] >= 0
        cdef bint second_has_data = self.state.characters.top[second] >= 0
        # If only one has characters, then to the clocks it is that one which moves.
        cdef int moving = -1 if first_has_data == second_has_data else first if first_has_data else second
        if moving >= 0:
            log_hastings += self.lift(moving)
        if age != self.tree.age[self.tree.parent[first]]:
            self.tree.set_age(self.tree.parent[first], age)
        self.tree.exchange(first, second)
        if moving >= 0:
            log_hastings += self.place(moving, False)
        elif not self.state.follow_topology():
            log_hastings = -INFINITY
        self.decide(log_hastings, HOLD_LENGTH)
