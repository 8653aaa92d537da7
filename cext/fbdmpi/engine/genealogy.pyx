"""What a sampled tree of ranges leaves open: which side of each split buds, and when each species begins and ends."""

cimport cython
from libc.math cimport M_LN2, expm1, log1p

from fbdmpi.engine.journal cimport Journal
from fbdmpi.engine.parameters cimport softplus
from fbdmpi.engine.priors.lifespans cimport Lifespans
from fbdmpi.engine.priors.rates cimport Rates
from fbdmpi.engine.priors.skyline cimport Passage, Point, Skyline
from fbdmpi.engine.random cimport Random, below, uniform
from fbdmpi.engine.tree cimport TimeTree, is_sampled_ancestor

import numpy as np

cdef enum Stretch:
    # Where a branch lies on its lineage.
    GHOST  # above the first sample
    RANGE
    AFTER  # below the last sample, so the species must change before the next


@cython.final
cdef class Genealogy:
    """Draws under one set of rates. A lineage is named after the node on whose branch it buds."""

    cdef Skyline skyline
    cdef Lifespans lifespans
    cdef Random random
    cdef TimeTree tree
    cdef int[::1] last  # by species
    cdef double[::1] last_seen
    cdef int[::1] sample_of, range_of, lineage, stretch  # by node
    cdef double[::1] log_g
    cdef int[::1] species_of, mother, lineages  # by lineage; and the lineages, mothers first
    cdef double[::1] budded
    cdef int lineage_count

    def __init__(self, Random random, double[::1] starts, double[:, :] rates, double rho, double[:] killed):
        """`rates` is [birth, death or sampling; start]."""
        cdef int i
        self.random, self.skyline = random, Skyline(Journal(), len(starts))
        self.lifespans = Lifespans(self.skyline)
        for i in range(len(starts)):
            own = Rates(rates[0, i], rates[1, i], rates[2, i], rates[0, i] - rates[1, i])
            self.skyline.set_interval(i, starts[i], 0 if i else rho, own, killed[i])

    def draw(self, tree, double oldest):
        """Arrays by species, from a `SampledTree` and the age of the origin, or of the root if there is none.

        budded, mother: when its lineage leaves that of another sampled species, and which; -1 for the first
        origination, extinction: of the species itself; the latter is 0 if it is alive
        ancestor, is_direct: the nearest sampled one, or -1, and whether no species lies between the two
        """
        cdef int size = len(tree.age), i
        self.tree = TimeTree(Journal(), tree.parent, tree.age, np.ones((size + 1) // 2), True)
        self.last, self.last_seen = tree.last, tree.age[tree.last]
        self.sample_of, self.range_of, self.lineage, self.stretch = np.full((4, size), -1, np.intc)
        self.species_of, self.mother, self.lineages = np.zeros((3, size), np.intc)
        self.log_g, self.budded = np.zeros((2, size))
        self.lineage_count = 0
        self.mark_ranges(tree.first)
        for i in range(self.tree.list_all() - 1, -1, -1):
            self.set_g(self.tree.listed[i])
        self.bud(self.tree.root, -1, oldest)
        for i in range(size):
            if not is_sampled_ancestor(self.tree, self.tree.listed[i]):
                self.descend(self.tree.listed[i])
        return self.species(tree.age[tree.first])

    cdef void mark_ranges(self, int[::1] first) noexcept:
        cdef int species, node
        for species in range(len(first)):
            self.sample_of[first[species]] = self.sample_of[self.last[species]] = species
            node = self.last[species]
            while first[species] != self.last[species] and node != self.tree.parent[first[species]]:
                self.range_of[node], node = species, self.tree.parent[node]

    cdef int sample_at(self, int node) noexcept:
        """The tip that is this node or its sampled ancestor; -1 at a split."""
        cdef int side
        if node < self.tree.tips:
            return node
        for side in range(2):
            if is_sampled_ancestor(self.tree, self.tree.child[2 * node + side]):
                return self.tree.child[2 * node + side]
        return -1

    cdef void set_g(self, int node) noexcept:
        """G is e^H at a sample, and the mean of the children's at a split."""
        cdef double left, right
        if self.sample_at(node) >= 0:
            self.log_g[node] = self.lifespans.unseen(self.tree.age[node])
            return
        left, right = self.log_g[self.tree.child[2 * node]], self.log_g[self.tree.child[2 * node + 1]]
        self.log_g[node] = min(left, right) + softplus(abs(left - right)) - M_LN2

    cdef void bud(self, int node, int mother, double age) noexcept:
        self.lineage[node], self.stretch[node] = node, GHOST
        self.mother[node], self.budded[node], self.lineages[self.lineage_count] = mother, age, node
        self.lineage_count += 1

    cdef void descend(self, int node) noexcept:
        """Down the branch above a node, and through the node."""
        cdef int sample = self.sample_at(node), side = 0
        cdef int *child = &self.tree.child[2 * node]
        if self.stretch[node] == AFTER:
            self.end_on_branch(node, sample >= 0)
        cdef int lineage = self.lineage[node], stretch = self.stretch[node]
        if sample >= 0:
            self.species_of[lineage] = self.sample_of[sample]
            if sample != node:
                node = child[0] + child[1] - sample
                self.lineage[node] = lineage
                self.stretch[node] = AFTER if sample == self.last[self.sample_of[sample]] else RANGE
            return
        cdef double unseen, left, right
        if stretch == GHOST:
            side = below(self.random, 2)
        elif stretch == RANGE:
            side = self.range_of[child[1]] == self.species_of[lineage]
        else:
            unseen = self.lifespans.unseen(self.tree.age[node])
            left, right = -expm1(self.log_g[child[0]] - unseen), -expm1(self.log_g[child[1]] - unseen)
            side = uniform(self.random) * (left + right) >= left
        self.lineage[child[side]], self.stretch[child[side]] = lineage, stretch
        self.bud(child[1 - side], lineage, self.tree.age[node])

    cdef void end_on_branch(self, int node, bint must) noexcept:
        """Given that a species buds off unseen before the next sample, it may be on this branch."""
        cdef double young = self.tree.age[node], old = self.tree.age[self.tree.parent[node]]
        cdef double unseen = self.lifespans.unseen(old)
        unseen += log1p(uniform(self.random) * expm1(self.log_g[node] - unseen))
        if must or unseen > self.lifespans.unseen(young):
            old = self.lifespans.age_of_unseen(unseen, young, old)
            self.last_seen[self.species_of[self.lineage[node]]] = old
            self.bud(node, self.lineage[node], old)

    cdef dict species(self, double[::1] first):
        cdef int count = len(first), i, lineage, species, mother
        cdef double[::1] budded = np.zeros(count), origination = np.zeros(count), extinction = np.zeros(count)
        cdef int[::1] mothers = np.full(count, -1, np.intc), ancestor = np.full(count, -1, np.intc)
        cdef unsigned char[::1] is_direct = np.zeros(count, np.uint8)
        cdef double unseen, age
        for i in range(count):
            lineage = self.lineages[i]
            species, age = self.species_of[lineage], self.budded[lineage]
            budded[species] = origination[species] = age
            unseen = self.lifespans.unseen(first[species]) + self.random.exponential()
            if unseen < self.lifespans.unseen(age):
                origination[species] = self.lifespans.age_of_unseen(unseen, first[species], age)
            if self.last_seen[species] > 0:
                extinction[species] = self.lifespans.draw_end(self.last_seen[species], self.random)
            if self.mother[lineage] >= 0:
                mother = mothers[species] = self.species_of[self.mother[lineage]]
                ancestor[species] = mother if origination[mother] >= age else ancestor[mother]
                is_direct[species] = origination[mother] >= age and origination[species] == age
        arrays = {"budded": budded, "origination": origination, "extinction": extinction}
        arrays |= {"mother": mothers, "ancestor": ancestor}
        return {name: np.asarray(each) for name, each in arrays.items()} | {"is_direct": np.array(is_direct, bool)}

    def families(self, double[::1] young, double[::1] old):
        """For a lineage at each old age that leaves no sample, of its descendants at the young age: the odds of one
        more in their geometric law, and the chance that there are any.
        """
        cdef double[::1] odds = np.zeros(len(young)), any_left = np.zeros(len(young))
        cdef Point start
        cdef Passage passage
        cdef Py_ssize_t i
        for i in range(len(young)):
            start = self.skyline.point_at(young[i])
            passage = self.skyline.passage(start, old[i])
            odds[i] = start.extinction * passage.births
            if start.extinction:
                any_left[i] = min(passage.weight * start.extinction / passage.end.extinction / (1 + odds[i]), 1)
        return np.asarray(odds), np.asarray(any_left)
