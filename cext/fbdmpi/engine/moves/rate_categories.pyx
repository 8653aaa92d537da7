"""The moves of the Dirichlet-process clock's categories."""

from libc.math cimport INFINITY, exp, isfinite, lgamma, log, sqrt

from fbdmpi.engine.categories cimport Categories
from fbdmpi.engine.clocks.clock cimport HOLD_VARIABLE
from fbdmpi.engine.clocks.dirichlet cimport DirichletClock
from fbdmpi.engine.journal cimport put
from fbdmpi.engine.moves.move cimport SCALAR_TARGET, Move, StepSize
from fbdmpi.engine.moves.past_side_trees cimport parent_age
from fbdmpi.engine.moves.springs cimport has_fixed_age
from fbdmpi.engine.parameters cimport Real
from fbdmpi.engine.random cimport below
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport is_split, oldest_child

import numpy as np

cdef int CANDIDATES = 5  # new categories that a branch is offered
cdef double SLIDE_SPREAD = 1, SLIDE_TARGET = 0.3  # of a step's logarithm, since nodes differ; and its acceptance


cdef struct Guide:
    double changes, exposure  # which give a relative rate r the likelihood r^changes exp(-r exposure)


cdef class CategoryMove(Move):
    cdef StepSize *step
    cdef DirichletClock clock
    cdef Categories categories
    cdef int[::1] nodes
    cdef int count

    def __init__(self, str name, State state, DirichletClock clock):
        super().__init__(name, state)
        self.step = self.learns_step("step", 1)
        self.clock = clock
        self.categories = Categories(clock.tree.size, CANDIDATES)
        self.nodes = np.zeros(clock.tree.size, np.intc)

    cdef void list_nodes(self) noexcept nogil:
        """Depth first, so that the likelihood stays local."""
        cdef int node = self.clock.tree.root, waiting = self.nodes.shape[0]
        self.count = 0
        self.categories.empty()
        while True:
            self.nodes[self.count] = node
            self.count += 1
            self.categories.add(self.clock.variable[node])
            if node >= self.tree.tips:  # the far end of the array holds the subtrees that wait
                waiting -= 1
                self.nodes[waiting] = self.clock.tree.child[2 * node + 1]
                node = self.clock.tree.child[2 * node]
            elif waiting < self.nodes.shape[0]:
                node = self.nodes[waiting]
                waiting += 1
            else:
                return


cdef class Reseat(CategoryMove):
    """Neal's (2000) algorithm 8 for each branch in turn. It goes either way round, and so is reversible."""

    cdef void run(self, int node) noexcept nogil:
        cdef bint is_backward = below(self.random, 2)
        cdef int i
        self.list_nodes()
        for i in range(self.count):
            self.reseat(self.nodes[self.count - 1 - i if is_backward else i])
        self.clock.update_process()
        self.state.close(True)

    cdef void reseat(self, int node) noexcept nogil:
        cdef double old = self.clock.variable[node], share = self.clock.concentration.value[0] / CANDIDATES, new
        cdef bint sat_alone = self.categories.remove(old)
        cdef int count = self.categories.count, option
        for option in range(count, count + CANDIDATES):
            self.categories.value[option] = old if sat_alone and option == count else self.clock.draw(node)
        for option in range(count + CANDIDATES):
            new = self.categories.value[option]
            self.categories.weight[option] = log(self.categories.size[option] if option < count else share)
            if new != old:
                self.categories.weight[option] += self.try_out(node, new, False)
        new = self.categories.value[self.categories.choose(self.random, count + CANDIDATES)]
        if new != old:
            self.try_out(node, new, True)
        self.categories.add(new)
        self.tally(new != old)

    cdef double try_out(self, int node, double variable, bint keep) noexcept nogil:
        """Returns the gain in heated log likelihood."""
        self.clock.set_variable(node, variable)
        cdef double gain = self.state.weigh(0, HOLD_VARIABLE)
        self.state.close(keep)
        return gain if isfinite(gain) else -INFINITY


cdef class CategoryRate(CategoryMove):
    """Scales the rate of the category of one branch, drawn at random. A large one is known best, and drawn most."""

    cdef void run(self, int node) noexcept nogil:
        self.list_nodes()
        cdef double old = self.clock.variable[self.nodes[below(self.random, self.count)]]
        cdef double step = self.step.size * self.random.bactrian() * exp(self.random.normal())
        cdef double new = old + step / sqrt(self.categories.size[self.categories.find(old)])
        cdef int i
        for i in range(self.count):
            if self.clock.variable[self.nodes[i]] == old:
                self.clock.set_variable(self.nodes[i], new)
        put(self.clock.journal, &self.clock.rates_moved, 1)
        self.tune(self.step, self.decide(0, HOLD_VARIABLE), SCALAR_TARGET)


cdef class Rebalance(CategoryMove):
    """Scales all relative rates against the clock's own, which must be free. No length changes."""

    cdef void run(self, int node) noexcept nogil:
        cdef double step = self.step.size * self.random.bactrian()
        cdef double gain = (<Real>self.clock.rate).scale(exp(-step))
        cdef int i
        self.list_nodes()
        for i in range(self.count):
            self.clock.set_variable(self.nodes[i], self.clock.variable[self.nodes[i]] + step)
        put(self.clock.journal, &self.clock.rates_moved, 1)
        self.tune(self.step, self.decide(gain, HOLD_VARIABLE), SCALAR_TARGET)


cdef class AgeWithCategories(CategoryMove):
    """Given histories, slides each split in turn and seats its three branches afresh.

    Long sequences pin a length, so a branch can change its rate only if its duration changes too. The histories give a
    rate a likelihood of the gamma form, with which a new category's rate is drawn.
    """

    cdef int branches[3]
    cdef double old[3]
    cdef double new[3]

    cdef void run(self, int node) noexcept nogil:
        cdef int i
        self.list_nodes()
        for i in range(self.count):
            if is_split(self.tree, self.nodes[i]) and not has_fixed_age(self, self.nodes[i]):
                self.slide(self.nodes[i])
        self.clock.update_process()
        self.state.close(True)

    cdef void slide(self, int node) noexcept nogil:
        cdef double low = oldest_child(self.tree, node), high = parent_age(self.tree, node)
        cdef double before = self.tree.age[node]
        cdef double step = self.step.size * exp(SLIDE_SPREAD * self.random.normal()) * self.random.bactrian()
        cdef double after = low + 1 / (1 / (high - low) + (1 / (before - low) - 1 / (high - low)) * exp(-step))
        if not low < after < high:
            return
        cdef int i
        self.branches[0], self.branches[1] = node, self.clock.tree.child[2 * node]
        self.branches[2] = self.clock.tree.child[2 * node + 1]
        for i in range(3):
            self.old[i] = self.clock.variable[self.branches[i]]
        cdef double log_hastings = self.seat(node, after, self.new, True) - self.seat(node, before, self.old, False)
        log_hastings += 2 * log((after - low) / (before - low)) - step  # the Jacobian of the log odds
        self.tree.set_age(node, after)
        for i in range(3):
            self.clock.set_variable(self.branches[i], self.new[i])
        cdef bint accepted = self.decide(log_hastings, HOLD_VARIABLE)
        self.tune(self.step, accepted, SLIDE_TARGET)
        if accepted:
            for i in range(3):
                self.categories.remove(self.old[i])
                self.categories.add(self.new[i])

    cdef double seat(self, int node, double age, double *variables, bint draws) noexcept nogil:
        """One branch after another, at that age. Returns the log of their prior over the density of that proposal."""
        cdef double total = 0
        cdef int i
        self.tree.set_age(node, age)
        for i in range(3):
            self.categories.remove(self.clock.variable[self.branches[i]])
        for i in range(3):
            total += self.seat_branch(self.branches[i], variables + i, draws)
            self.clock.set_variable(self.branches[i], variables[i])
            self.categories.add(variables[i])
        return total

    cdef double seat_branch(self, int branch, double *variable, bint draws) noexcept nogil:
        cdef Guide guide = self.guide(branch)
        cdef double shape = 1 / self.clock.variance.value[0], total
        cdef int count = self.categories.count, option
        cdef double *weight = &self.categories.weight[0]
        for option in range(count):
            weight[option] = log(self.categories.size[option]) + log_guide(guide, self.categories.value[option])
        weight[count] = log(self.clock.concentration.value[0]) + shape * log(shape) - lgamma(shape)
        weight[count] += lgamma(shape + guide.changes) - (shape + guide.changes) * log(shape + guide.exposure)
        total = self.categories.accumulate(count + 1)
        if draws:
            option = self.categories.pick(self.random, count + 1)
            variable[0] = self.categories.value[option]
            if option == count:
                variable[0] = self.random.log_gamma(shape + guide.changes) - log(shape + guide.exposure)
        return total - log_guide(guide, variable[0])

    cdef Guide guide(self, int branch) noexcept nogil:
        """The sequences may see the branch as part of a longer one, whose other parts then take up some changes."""
        cdef double expected = self.clock.expected_now(branch), changes = self.clock.changes[branch], left = changes
        cdef int part = self.clock.next_part[branch]
        if expected == 0:
            return Guide(0, 0)
        while part != branch:
            left -= self.clock.exposure[branch] * self.clock.expected_now(part) * self.clock.relative_rate(part)
            part = self.clock.next_part[part]
        cdef double share = min(max(left, sqrt(changes)) / changes, 1) if changes else 1
        return Guide(share * max(left, 0), share * self.clock.exposure[branch] * expected)


cdef inline double log_guide(Guide guide, double variable) noexcept nogil:
    return guide.changes * variable - guide.exposure * exp(variable)
