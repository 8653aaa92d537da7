"""Moves that run other moves. None of them lets the state choose the order, which would bias the chain."""

from fbdmpi.engine.containers cimport Objects
from fbdmpi.engine.likelihood.kernels cimport flush_subnormals, restore_float_mode
from fbdmpi.engine.moves.move cimport Move
from fbdmpi.engine.random cimport below, uniform
from fbdmpi.engine.state cimport State

import numpy as np


cdef class Sequence(Move):
    """Runs each move so many times on average."""

    cdef Objects moves
    cdef double[::1] times

    def __init__(self, State state, moves_and_times):
        super().__init__("", state)
        self.moves = Objects([move for move, _ in moves_and_times])
        self.times = np.array([times for _, times in moves_and_times], float)

    def parts(self):
        return self.moves.members

    def advance(self, int cycles):
        """Runs the whole sequence so many times, then audits the state."""
        cdef unsigned mode = flush_subnormals()
        with nogil:
            for _ in range(cycles):
                self.run(-1)
            self.state.audit()
        restore_float_mode(mode)

    cdef void run(self, int node) noexcept nogil:
        cdef double times
        cdef int i
        for i in range(self.moves.count):
            times = self.times[i]
            while times >= 1 or times > 0 and uniform(self.random) < times:
                (<Move>self.moves.items[i]).run(node)
                times -= 1


cdef class Each(Sequence):
    """Runs the sequence at each of some nodes."""

    cdef int[::1] nodes

    def __init__(self, State state, nodes, moves_and_times):
        super().__init__(state, moves_and_times)
        self.nodes = np.array(nodes, np.intc)

    cdef void run(self, int node) noexcept nogil:
        cdef int i
        for i in range(self.nodes.shape[0]):
            Sequence.run(self, self.nodes[i])


cdef class Any(Each):
    """Runs the sequence at one of some nodes, drawn at random."""

    cdef void run(self, int node) noexcept nogil:
        if self.nodes.shape[0]:
            Sequence.run(self, self.nodes[below(self.random, self.nodes.shape[0])])


cdef class Tour(Sequence):
    """Walks once around the tree, running the sequence at each node that it enters, so the likelihood stays local.

    The walker starts anywhere and takes a fixed number of steps. On any one tree a step permutes its positions,
    so it stays uniform and independent of the tree, even when a move changes the topology under it.
    """

    cdef void run(self, int node) noexcept nogil:
        cdef bint entering = below(self.random, 2)
        cdef int parent
        node = below(self.random, self.tree.size)
        for _ in range(2 * self.tree.size):
            if entering:
                Sequence.run(self, node)
                entering = node >= self.tree.tips
                if entering:
                    node = self.tree.child[2 * node]
                continue
            parent = self.tree.parent[node]
            entering = parent < 0 or self.tree.child[2 * parent] == node
            if parent >= 0:
                node = self.tree.child[2 * parent + 1] if entering else parent
