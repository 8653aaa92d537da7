"""Exchanges of two nearby subtrees."""

from libc.math cimport INFINITY, log

from fbdmpi.engine.clades cimport Crown, crown_node
from fbdmpi.engine.clocks.clock cimport HOLD_VARIABLE, Clock, Hold
from fbdmpi.engine.containers cimport Objects
from fbdmpi.engine.moves.topology cimport LENGTH_OCTAVES, TopologyMove, length_octave
from fbdmpi.engine.random cimport below
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport BinaryTree, is_sampled_ancestor, is_split, oldest_child, sibling

# The kinds of exchange, by which hopeless ones are skipped: whether none, one or both of the subtrees are in the
# largest partition, the steps between them, and the length between them.
cdef int DATA_KINDS = 3, MOST_STEPS = 4


cdef class Exchange(TopologyMove):
    """Swaps a subtree with its uncle or nephew, or with one further off. Both keep their branch lengths.

    No age need change, so it also works next to nodes of fixed age. On the tree of one partition, fossils without
    such data do not stand in the way: each goes with the branch that it is on.
    """

    cdef double going_on
    cdef int steps

    def __init__(self, str name, State state, BinaryTree among=None, double going_on=0.6, double plenty=1):
        """A kind that is accepted more often than `plenty` is skipped too: its subtrees would only go to and fro."""
        super().__init__(name, state, among, 1 + DATA_KINDS * MOST_STEPS * LENGTH_OCTAVES)
        self.going_on, self.plenty = going_on, plenty

    cdef void run(self, int node) noexcept nogil:
        if self.among.parent[node] < 0:
            return
        self.pruned.cut(node)
        self.steps = 1 + self.walk_length(self.going_on)
        cdef bint rising = below(self.random, 2)
        cdef int other = self.walk(self.pruned.left_behind, self.steps, &rising)
        if other >= 0 and not rising:
            self.propose(node, other)

    cdef void propose(self, int node, int other) noexcept nogil:
        node, other = self.whole_branch(node), self.whole_branch(other)
        if is_sampled_ancestor(self.tree, node) or is_sampled_ancestor(self.tree, other):
            return
        cdef int parent = self.tree.parent[node], other_parent = self.tree.parent[other]
        if self.steps == 1 and below(self.random, 2):
            if self.tree.age[parent] < self.tree.age[other_parent]:
                self.exchange_and_slide(node, other)
            else:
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
        cdef int kind = self.kind(first, second)
        if not self.attempts(kind):
            return
        cdef bint first_has_data = self.state.characters.top[first] >= 0
        cdef bint second_has_data = self.state.characters.top[second] >= 0
        # If only one has characters, then to the clocks it is that one which moves.
        cdef int moving = -1 if first_has_data == second_has_data else first if first_has_data else second
        if moving >= 0:
            log_hastings += self.lift(moving)
        log_hastings += self.adapt_lengths()
        if age != self.tree.age[self.tree.parent[first]]:
            self.tree.set_age(self.tree.parent[first], age)
        self.tree.exchange(first, second)
        if moving >= 0:
            log_hastings += self.place(moving, False)
        elif not self.state.update_topology(self.tree.root):
            log_hastings = -INFINITY
        if log_hastings > -INFINITY:
            log_hastings += log(self.records[self.kind(first, second)].effort / self.records[kind].effort)
        self.learn(kind, self.decide(log_hastings, HOLD_VARIABLE))

    cdef double adapt_lengths(self) noexcept nogil:
        return 0

    cdef int kind(self, int first, int second) noexcept nogil:
        """Kind 0 is for a subtree without characters."""
        if self.state.characters.top[first] < 0 or self.state.characters.top[second] < 0:
            return 0
        cdef int in_largest = self.is_in_largest(first) + self.is_in_largest(second)
        cdef int group = in_largest * MOST_STEPS + min(self.steps, MOST_STEPS) - 1
        cdef double length = self.length_between(self.tree.parent[first], self.tree.parent[second])
        return 1 + group * LENGTH_OCTAVES + length_octave(length)


cdef class Reroot(Exchange):
    """Moves the root of the largest partition's tree past a node, and keeps that tree's unrooted lengths.

    Long sequences pin those lengths, and say nothing of the root. The branch between the root and that node keeps its
    length, which the rising nephew's branch loses and the sinking uncle's gains.
    """

    cdef int nephew, joint, uncle

    def __init__(self, str name, State state):
        super().__init__(name, state, state.largest)
        self.steps = 1

    cdef void run(self, int node) noexcept nogil:
        if self.among.root < self.tree.tips:
            return
        self.joint = self.among.child[2 * self.among.root + below(self.random, 2)]
        if self.joint >= self.tree.tips:
            self.nephew = self.among.child[2 * self.joint + below(self.random, 2)]
            self.uncle = sibling(self.among, self.joint)
            self.propose(self.nephew, self.uncle)

    cdef double adapt_lengths(self) noexcept nogil:
        cdef double log_jacobian = 0, between
        cdef int i
        for i in range(self.state.clocks.count):
            if (<Clock>self.state.clocks.items[i]).is_independent:
                between = self.length_above(<Clock>self.state.clocks.items[i], self.joint)
                log_jacobian += self.lengthen(<Clock>self.state.clocks.items[i], self.nephew, -between)
                log_jacobian += self.lengthen(<Clock>self.state.clocks.items[i], self.uncle, between)
        return log_jacobian

    cdef double lengthen(self, Clock clock, int node, double gain) noexcept nogil:
        cdef int top = self.among.parent[node]
        cdef double length = self.length_above(clock, node)
        if length == 0 or length + gain <= 0:
            return -INFINITY
        cdef double step = log(1 + gain / length)
        while node != top:
            clock.set_variable(node, clock.variable[node] + step)
            node = clock.tree.parent[node]
        return -step


cdef class ExchangeAtPriors(Exchange):
    """Swaps an uncle and a nephew in the time tree, at the nodes that have priors of their own. Such a node so changes
    between a split of the scaffold and a joint of unscored taxa, even if its age is fixed.
    """

    cdef Objects crowns, stems
    cdef int crown, top  # the index of the crown at which it exchanges, or -1; and that crown's node

    def __init__(self, str name, State state, crowns=(), stems=()):
        super().__init__(name, state)
        self.crowns = Objects(crowns)
        self.stems = Objects(stems)
        self.steps = 1

    cdef void run(self, int node) noexcept nogil:
        cdef int i
        for i in range(self.crowns.count):
            self.crown, self.top = i, crown_node(<Crown>self.crowns.items[i])
            self.raise_grandchild(self.top)
        self.crown = -1
        self.raise_grandchild(self.tree.root)
        for i in range(self.stems.count):
            self.raise_nephew(sibling(self.tree, crown_node(<Crown>self.stems.items[i])))

    cdef bint decide(self, double log_hastings, Hold hold) noexcept nogil:
        """A crown sinks if the nephew holds none of its clade. No exchange at the lower node would lead back."""
        if self.crown >= 0 and crown_node(<Crown>self.crowns.items[self.crown]) != self.top:
            log_hastings = -INFINITY
        return Exchange.decide(self, log_hastings, hold)

    cdef void raise_grandchild(self, int node) noexcept nogil:
        node = self.tree.child[2 * node + below(self.random, 2)]
        if node >= self.tree.tips:
            self.raise_nephew(self.tree.child[2 * node + below(self.random, 2)])

    cdef void raise_nephew(self, int nephew) noexcept nogil:
        cdef int joint = self.tree.parent[nephew]
        if joint == self.tree.root or not is_split(self.tree, joint):
            return
        if self.tree.age[sibling(self.tree, joint)] < self.tree.age[joint]:
            self.exchange(nephew, sibling(self.tree, joint), self.tree.age[joint], 0)
