"""Directions for the moves of `block`: a parameter's coordinate or a partition's length."""

from libc.math cimport INFINITY, cbrt, exp, log

from fbdmpi.engine.clocks.clock cimport Clock
from fbdmpi.engine.parameters cimport Parameter, Scalar, Simplex


cdef class Axis:
    cdef double position(self) noexcept nogil:
        return 0

    cdef double shift(self, double step) noexcept nogil:
        return 0


cdef class Coordinate(Axis):
    cdef Parameter parameter
    cdef int index

    def __init__(self, Parameter parameter, int index):
        self.parameter = parameter
        self.index = index

    cdef double position(self) noexcept nogil:
        return self.parameter.coordinate[self.index]

    cdef double shift(self, double step) noexcept nogil:
        return self.parameter.shift(self.index, step)


cdef class Proportion(Axis):
    """The cube root of one proportion over another. With few counts behind it, its logarithm has a long tail, in
    which a chain lingers; its cube root is close to normal.
    """

    cdef Simplex simplex
    cdef int index, reference

    def __init__(self, Simplex simplex, int index, int reference):
        self.simplex = simplex
        self.index = index
        self.reference = reference

    cdef double position(self) noexcept nogil:
        return 3 * cbrt(self.simplex.value[self.index] / self.simplex.value[self.reference])

    cdef double shift(self, double step) noexcept nogil:
        cdef double ratio = 1 + step / self.position()
        return self.simplex.grow(self.index, 3 * log(ratio)) - log(ratio) if ratio > 0 else -INFINITY


cdef class PartitionLength(Axis):
    """The logarithm of one partition's tree length.

    Its share of all change, the clock and the branches move together so that the other partitions keep their
    lengths, and only this one's likelihood is needed. The clock must be independent, or its rate free.
    """

    cdef Clock clock
    cdef Parameter shares
    cdef int index

    def __init__(self, Clock clock, Parameter shares, int index):
        self.clock = clock
        self.shares = shares
        self.index = index

    cdef double position(self) noexcept nogil:
        cdef double total = 0
        cdef int i
        for i in range(self.clock.tree.list_all()):
            total += self.clock.length[self.clock.tree.listed[i]]
        return log(total * self.shares.value[self.index])

    cdef double shift(self, double step) noexcept nogil:
        cdef double share = self.shares.value[self.index], factor = 1 - share + share * exp(step), gain = 0
        cdef int i, node
        if self.shares.coordinate.shape[0]:
            gain += (<Simplex>self.shares).grow(self.index, step)
        if self.clock.rate.coordinate.shape[0]:
            gain += (<Scalar>self.clock.rate).scale(factor)
        if self.clock.variance_power and self.clock.variance.coordinate.shape[0]:
            gain += (<Scalar>self.clock.variance).scale(factor ** self.clock.variance_power)
        step = log(factor)
        for i in range(self.clock.tree.list_all() if self.clock.is_relaxed else 0):
            node = self.clock.tree.listed[i]
            if self.clock.expected[node] > 0:
                self.clock.set_variable(node, self.clock.variable[node] + step)
        return gain


cdef class RelativeRate(PartitionLength):
    """The same step, measured against another partition, so that it can share a block with moves of ages."""

    cdef int reference

    def __init__(self, Clock clock, Parameter shares, int index, int reference):
        super().__init__(clock, shares, index)
        self.reference = reference

    cdef double position(self) noexcept nogil:
        return log(self.shares.value[self.index] / self.shares.value[self.reference])
