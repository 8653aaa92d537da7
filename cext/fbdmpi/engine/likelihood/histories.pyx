"""The likelihood of branch lengths, given a history of substitutions at every site."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t

from fbdmpi.engine.journal cimport put, put_term
from fbdmpi.engine.likelihood.mapping cimport EXPOSURE_BITS, Mapping, Tally, Workspace
from fbdmpi.engine.likelihood.pruning cimport Pruning
from fbdmpi.engine.random cimport uniform
from fbdmpi.engine.tree cimport sum_along

import numpy as np

cdef enum:
    CHANGES, EXPOSURE, TALLY_WORDS
    SEED_BITS = 53


@cython.final
cdef class Histories(Likelihood):
    def __init__(self, prunings, taxa, Workspace work, bint is_main):
        shares = [(<Pruning>each).share for each in prunings]
        super().__init__(prunings[0].clock, taxa, 0, *shares, ranks=max([each.ranks for each in prunings], key=size_of))
        self.is_dormant, self.has_slope, self.is_main = True, True, is_main
        self.prunings, self.mappings = Objects(prunings), Objects([Mapping(each, work) for each in prunings])
        self.count = 2 * len(taxa) - 1
        self.place_of, self.parts = np.zeros((2, self.tree.size), np.intc)
        self.tallies = np.zeros((len(prunings), self.count, TALLY_WORDS), np.int64)
        self.term, self.changes, self.exposure = np.zeros((3, self.count))
        self.all_changes, self.room = np.zeros((2, len(prunings)))
        self.branches = <Branch *>PyMem_Calloc(self.count, sizeof(Branch))
        if self.branches == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.branches)

    def drawn(self, Random random):
        """The changes and the exposure of one draw, by node. The root's second child has those of both its branches."""
        if not self.can_draw():
            raise ValueError("A branch is too long.")
        self.draw(random)
        self.forget()
        self.ranks.settle()
        self.journal.close()
        by_node = np.zeros((2, self.tree.size))
        by_node[:, [self.branches[place].node for place in range(self.count)]] = self.changes, self.exposure
        return by_node

    cdef void list_branches(self) noexcept nogil:
        cdef int place, side, node, listed = 1, slots = 0
        self.tree.rebuild()
        self.close()
        self.branches[0].node = self.tree.root
        for place in range(self.count):
            node = self.branches[place].node
            self.place_of[node], self.branches[place].slot = place, slots
            slots += node >= self.tree.tips
            for side in range(2):
                self.branches[place].below[side] = -1
                if node >= self.tree.tips:
                    self.branches[place].below[side] = listed
                    self.branches[listed].node, self.branches[listed].above = self.tree.child[2 * node + side], place
                    listed += 1
        self.place_of[self.branches[1].node] = 2

    cdef inline double length_at(self, int place) noexcept nogil:
        """The root's first branch is counted with its second."""
        cdef int node = self.branches[place].node, parent = self.tree.parent[node]
        cdef double length = sum_along(self.clock.tree, node, parent, &self.clock.length[0], -1)
        if place == 2:
            length += sum_along(self.clock.tree, self.branches[1].node, parent, &self.clock.length[0], -1)
        return length

    cdef bint can_draw(self) noexcept nogil:
        cdef double longest = 0
        cdef int place, i
        self.list_branches()
        for place in range(2, self.count):
            self.branches[place].length = self.length_at(place)
            longest = max(longest, self.branches[place].length)
        for i in range(self.mappings.count):
            self.room[i] = (<Mapping>self.mappings.items[i]).room()
            if not longest * (<Pruning>self.prunings.items[i]).multiplier() <= self.room[i]:
                return False
        return True

    cdef void draw(self, Random random) noexcept nogil:
        cdef int place, i
        cdef uint64_t seed
        self.tallies[:, :, :] = 0
        for i in range(self.mappings.count):
            seed = <uint64_t>(uniform(random) * (1LL << SEED_BITS))
            (<Mapping>self.mappings.items[i]).draw(self.branches, self.count, seed, <Tally *>&self.tallies[i, 0, 0])
            (<Pruning>self.prunings.items[i]).ranks.sum(&self.tallies[i, 0, 0], self.count * TALLY_WORDS)
            (<Pruning>self.prunings.items[i]).is_dormant = True
        self.changes[:] = 0
        self.term[:] = 0
        for i in range(self.mappings.count):
            self.all_changes[i] = 0
            for place in range(2, self.count):
                self.changes[place] += self.tallies[i, place, CHANGES]
                self.all_changes[i] += self.tallies[i, place, CHANGES]
        self.is_dormant, self.log_density, self.of_rates = False, 0, 0
        self.read_rates()

    cdef void inform_clock(self) noexcept nogil:
        cdef int place, node, parts, i
        for place in range(2, self.count):
            parts = self.list_parts(2, self.list_parts(1, 0)) if place == 2 else self.list_parts(place, 0)
            for i in range(parts):
                node = self.parts[i]
                if self.is_main:
                    self.clock.next_part[node], self.clock.first_part[node] = self.parts[(i + 1) % parts], self.parts[0]
                if self.is_main or self.clock.next_part[node] == node:
                    self.clock.changes[node] += self.changes[place] / (1 if self.is_main else parts)
                    self.clock.exposure[node] += self.exposure[place]

    cdef int list_parts(self, int place, int listed) noexcept nogil:
        """Adds the clock's branches that make up one of these to the list, but for those of no duration."""
        cdef int node = self.branches[place].node, top = self.tree.parent[node]
        while node != top:
            self.parts[listed] = node
            listed += self.clock.expected[node] > 0
            node = self.clock.tree.parent[node]
        return listed

    cdef void forget(self) noexcept nogil:
        cdef int i
        self.is_dormant, self.log_density = True, 0
        for i in range(self.prunings.count):
            (<Pruning>self.prunings.items[i]).is_dormant = False
            (<Pruning>self.prunings.items[i]).rebuild()
            (<Pruning>self.prunings.items[i]).close()

    cdef void rebuild(self) noexcept nogil:
        self.log_density = 0

    cdef void update(self) noexcept nogil:
        cdef int i, top
        if self.clock.tree.rewired.count:
            put(self.journal, &self.log_density, -INFINITY)
        elif self.parameters_moved:
            self.read_rates()
        else:
            for i in range(self.clock.stretched.count):
                top = self.tree.top[self.clock.stretched.nodes[i]]
                if top >= 0 and top != self.tree.root:
                    self.update_term(self.place_of[top])

    cdef void read_rates(self) noexcept nogil:
        cdef double longest = INFINITY, of_rates = 0, multiplier
        cdef int place, i
        for place in range(2, self.count):
            put(self.journal, &self.exposure[place], 0)
        for i in range(self.prunings.count):
            multiplier = (<Pruning>self.prunings.items[i]).multiplier()
            longest = min(longest, self.room[i] / multiplier)
            of_rates += self.all_changes[i] * log(multiplier)
            for place in range(2, self.count):
                self.exposure[place] += multiplier * self.tallies[i, place, EXPOSURE] / (1 << EXPOSURE_BITS)
        put(self.journal, &self.longest, longest)
        put_term(self.journal, &self.of_rates, of_rates, &self.log_density)
        for place in range(2, self.count):
            self.update_term(place)

    cdef inline void update_term(self, int place) noexcept nogil:
        cdef double length = self.length_at(place), term = -length * self.exposure[place]
        if self.changes[place]:
            term += self.changes[place] * log(length)
        put_term(self.journal, &self.term[place], term if length <= self.longest else -INFINITY, &self.log_density)

    cdef double information(self, int node, double length) noexcept nogil:
        cdef int top = self.tree.top[node]
        return self.exposure[self.place_of[top]] * length if top >= 0 else 0

    cdef double slope(self, int node, double length) noexcept nogil:
        return self.changes[self.place_of[node]] / length - self.exposure[self.place_of[node]]


def size_of(ranks):
    return ranks.count
