"""All the ages, and all the rates of autocorrelated clocks, in one step.

With the rates held, the data let an age move very little, and with the lengths held its neighbours' rates do. The free
directions run through whole clades, and the curvature of the posterior finds them.
"""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, exp, isfinite, log, sqrt

from fbdmpi.engine.clocks.clock cimport HOLD_VARIABLE
from fbdmpi.engine.containers cimport Objects
from fbdmpi.engine.likelihood.likelihood cimport Likelihood
from fbdmpi.engine.moves.increments cimport Increments
from fbdmpi.engine.moves.local_normal cimport Entry, LocalNormal, Quantity, next_quantity, with_entry
from fbdmpi.engine.moves.move cimport JOINT_TARGET, Move, StepSize
from fbdmpi.engine.moves.normals cimport Normal
from fbdmpi.engine.moves.ratios cimport AgeRatios
from fbdmpi.engine.parameters cimport Real
from fbdmpi.engine.priors.calibrations cimport Calibration
from fbdmpi.engine.random cimport uniform
from fbdmpi.engine.reduction cimport Reduction
from fbdmpi.engine.sparse cimport Pattern
from fbdmpi.engine.state cimport State
from fbdmpi.engine.tree cimport duration

import numpy as np

cdef int STEPS = 10  # in a run, for which the matrices are laid out once
cdef double JITTER = 0.3  # of the logarithm of a run's step
# Many slopes that are unknown, as in a large tree with morphology, leave only shorter steps, and it then seldom runs.
cdef double WORTHWHILE_STEP = 0.1, LEAST_SHARE = 0.03
# The tree's prior gives no derivatives. These stand for its curvature in a split's logit, and in its log height.
cdef double LOGIT_CURVATURE = 0.5, HEIGHT_CURVATURE = 0.5
cdef double FIRST_VARIANCE = 0.04, LEAST_VARIANCE = 1e-10, MEMORY = 5


cdef struct Spread:
    # Of the logarithm of a parameter or a calibrated age in warm-up. It stands for the curvature of that one's prior.
    double mean, variance, count


cdef class AgesAndRates(Move):
    """The coordinates are the parameters' logarithms, the ages' ratios, and the variables' standardised increments."""

    cdef Objects laws, parameters
    cdef Reduction branches  # the clocks' tree
    cdef AgeRatios ratios
    cdef LocalNormal here, there
    cdef StepSize *step
    cdef Spread *spreads  # of the parameters, and then of the calibrations
    cdef int[::1] age_column  # by node; -1 for none
    cdef int[::1] order  # of the first `count` branches, each after its parent and its elder sister
    cdef int count, first_parameter  # the latter is a column
    cdef double[::1] position, anchors, steps
    cdef Entry *entries

    def __init__(self, str name, State state, laws):
        super().__init__(name, state)
        parameters = (each for law in laws for each in (law.clock.rate, law.clock.variance) if each.is_free)
        self.laws, self.parameters, self.branches = Objects(laws), Objects(dict.fromkeys(parameters)), state.characters
        self.ratios = AgeRatios(state)
        self.age_column, self.order = np.zeros((2, self.tree.size), np.intc)
        for law in laws:
            (<Increments>law).age_column = self.age_column
        spreads = self.parameters.count + state.calibrations.calibrations.count
        most = self.tree.size * (1 + 2 * len(laws)) + spreads  # quantities
        self.position, self.anchors, self.steps = np.zeros((3, most))
        pattern = Pattern(most)
        self.here, self.there = LocalNormal(pattern, most), LocalNormal(pattern, most)
        self.step = self.learns_step("step", size=0.2)
        start = Spread(mean=0, variance=FIRST_VARIANCE, count=0)
        self.spreads = <Spread *>self.learns("spread", start, max(spreads, 1))
        self.entries = <Entry *>PyMem_Calloc(most, sizeof(Entry))
        if self.entries == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.entries)

    cdef void run(self, int node) noexcept nogil:
        cdef bint is_there = False
        if self.is_tuning:
            self.learn_spreads()
        if uniform(self.random) > (self.step.size / WORTHWHILE_STEP) ** 2 + LEAST_SHARE:
            return
        self.number_variables()
        self.here.lay_out(self.first_parameter + self.parameters.count)
        self.approximate(self.here)
        self.here.begin((self.step.size * exp(JITTER * self.random.normal())) ** -2)
        if self.approximate(self.here):
            for _ in range(STEPS):
                is_there ^= self.try_step(self.there, self.here) if is_there else self.try_step(self.here, self.there)

    cdef bint try_step(self, LocalNormal start, LocalNormal end) noexcept nogil:
        cdef double gain = -start.draw(self.random, &self.anchors[0], &self.steps[0])
        gain = self.state.weigh(gain + self.propose(start), HOLD_VARIABLE)
        if isfinite(gain):
            end.begin(start.damping)
            gain += end.log_return(&self.anchors[0], &self.steps[0]) if self.approximate(end) else -INFINITY
        cdef bint accepted = self.tally(self.state.conclude(self.state.passes(gain)))
        self.tune(self.step, accepted, JOINT_TARGET)
        return accepted

    cdef void number_variables(self) noexcept nogil:
        """Children first, which keeps the matrix's factor sparse. Among many clocks, so does taking each in turn."""
        cdef int clocks = self.laws.count, column = 0, i, side, node
        self.ratios.read()
        self.count = 0
        for i in range(self.branches.list_all()):
            for side in range(2):
                node = self.order[self.count] = self.branches.child[2 * self.branches.listed[i] + side]
                self.count += node >= 0 and duration(self.branches, node) > 0
        if work_by_clock(self.ratios.coordinates, clocks) < work_by_node(self.ratios.coordinates, clocks):
            for i in range(clocks):
                column = self.number_nodes(i, i + 1, False, column)
            self.first_parameter = self.number_nodes(0, 0, True, column)
        else:
            self.first_parameter = self.number_nodes(0, clocks, True, 0)
        for i in range(clocks):
            self.number_parameters(<Increments>self.laws.items[i])

    cdef int number_nodes(self, int first_clock, int end_clock, bint with_ages, int column) noexcept nogil:
        """Returns the next free column."""
        cdef int place, node, i
        for place in range(self.ratios.size - 1, -1, -1):
            node = self.ratios.places[place].node
            for i in range(first_clock, end_clock):
                (<Increments>self.laws.items[i]).column[node] = column if duration(self.branches, node) > 0 else -1
                column += duration(self.branches, node) > 0
            if with_ages:
                self.age_column[node] = column if self.ratios.places[place].coordinate >= 0 else -1
                column += self.ratios.places[place].coordinate >= 0
        return column

    cdef void number_parameters(self, Increments law) noexcept nogil:
        law.rate_column = self.column_of(<void *>law.clock.rate)
        law.variance_column = self.column_of(<void *>law.clock.variance)

    cdef int column_of(self, void *parameter) noexcept nogil:
        cdef int i
        for i in range(self.parameters.count):
            if self.parameters.items[i] == parameter:
                return self.first_parameter + i
        return -1

    cdef void learn_spreads(self) noexcept nogil:
        cdef int i
        for i in range(self.parameters.count):
            observe(self.spreads + i, (<Real>self.parameters.items[i]).value[0])
        for i in range(self.state.calibrations.calibrations.count):
            observe(self.spreads + self.parameters.count + i, self.tree.age[self.calibrated(i)])

    cdef int calibrated(self, int index) noexcept nogil:
        return (<Calibration>self.state.calibrations.calibrations.items[index]).at

    cdef bint approximate(self, LocalNormal normal) noexcept nogil:
        cdef int i
        for i in range(self.parameters.count):
            next_quantity(normal, log((<Real>self.parameters.items[i]).value[0]), self.first_parameter + i, 1)
            normal.add_quantity(0, 1 / self.spreads[i].variance)
        self.add_ratios(normal)
        for i in range(self.laws.count):
            self.add_increments(normal, <Increments>self.laws.items[i])
        self.add_heights(normal)
        for i in range(self.laws.count):
            self.add_likelihoods(normal, <Increments>self.laws.items[i])
        return normal.finish()

    cdef void add_ratios(self, LocalNormal normal) noexcept nogil:
        cdef Quantity *own
        cdef double height, above
        cdef int i, node
        for i in range(self.ratios.size):
            node = self.ratios.places[i].node
            if self.age_column[node] < 0:
                continue
            height, above = self.tree.age[node] - self.ratios.places[i].floor, duration(self.tree, node)
            if i:
                own = next_quantity(normal, log(height / above), self.age_column[node], 1 / height + 1 / above)
                own.count = with_entry(own.entries, 1, self.age_column[self.tree.parent[node]], -1 / above)
            else:
                next_quantity(normal, log(height), self.age_column[node], 1 / height)
            normal.add_quantity(0, LOGIT_CURVATURE)

    cdef void add_increments(self, LocalNormal normal, Increments law) noexcept nogil:
        cdef Quantity *own
        cdef double inverse
        cdef Normal given
        cdef int i, node
        for i in range(self.count):
            node = self.order[i]
            given = law.law(node)
            inverse = 1 / sqrt(given.variance)
            own = next_quantity(normal, (law.clock.variable[node] - given.mean) * inverse, law.column[node], inverse)
            own.count = law.with_law(own.entries, own.count, node, -inverse, -own.value / 2)
            normal.add_quantity(-own.value, 1)

    cdef void add_heights(self, LocalNormal normal) noexcept nogil:
        cdef int i
        for i in range(self.ratios.size):
            self.add_height(normal, self.ratios.places[i].node, self.ratios.places[i].floor, HEIGHT_CURVATURE)
        for i in range(self.state.calibrations.calibrations.count):
            self.add_height(normal, self.calibrated(i), 0, 1 / self.spreads[self.parameters.count + i].variance)

    cdef inline void add_height(self, LocalNormal normal, int node, double floor, double curvature) noexcept nogil:
        cdef double height = self.tree.age[node] - floor
        if self.age_column[node] >= 0:
            next_quantity(normal, log(height), self.age_column[node], 1 / height)
            normal.add_quantity(0, curvature)

    cdef void add_likelihoods(self, LocalNormal normal, Increments law) noexcept nogil:
        cdef Quantity *own
        cdef double length, curvature
        cdef bint is_seen
        cdef int i, j, node
        for j in range(law.clock.likelihoods.count):
            if (<Likelihood>law.clock.likelihoods.items[j]).has_slope:
                self.add_sums(normal, law, <Likelihood>law.clock.likelihoods.items[j])
        for i in range(self.count):
            node, curvature, is_seen = self.order[i], 0, False
            length = law.clock.length[node]
            for j in range(law.clock.likelihoods.count):
                if not (<Likelihood>law.clock.likelihoods.items[j]).has_slope:
                    curvature += (<Likelihood>law.clock.likelihoods.items[j]).information(node, length)
                    is_seen |= sees(<Likelihood>law.clock.likelihoods.items[j], node)
            if is_seen:
                own = next_quantity(normal, length, -1, 0)
                own.count = law.with_length(own.entries, 0, node)
                normal.add_quantity(0, curvature / (length * length))

    cdef void add_sums(self, LocalNormal normal, Increments law, Likelihood likelihood) noexcept nogil:
        """It sees the sum of the clock's branches that make up one of its own, and the sum of the root's two."""
        cdef int root = likelihood.tree.root, count, i, node
        cdef double whole, curvature
        for i in range(1, likelihood.tree.list_all()):
            node, whole = likelihood.tree.listed[i], 0
            if node == likelihood.tree.child[2 * root]:
                continue
            count = self.with_path(0, law, node, likelihood.tree.parent[node], &whole)
            if node == likelihood.tree.child[2 * root + 1]:
                count = self.with_path(count, law, likelihood.tree.child[2 * root], root, &whole)
            curvature = likelihood.information(node, whole) / (whole * whole)
            normal.add_term(self.entries, count, likelihood.slope(node, whole), curvature)

    cdef int with_path(self, int count, Increments law, int node, int top, double *length) noexcept nogil:
        while node != top:
            if law.column[node] >= 0:
                length[0] += law.clock.length[node]
                count = law.with_length(self.entries, count, node)
            node = self.branches.parent[node]
        return count

    cdef double propose(self, LocalNormal start) noexcept nogil:
        """Returns the log Jacobian of the parameters' logarithms."""
        cdef double gain = 0
        cdef int listed = self.parameters.count, i
        for i in range(listed):
            gain += (<Real>self.parameters.items[i]).scale(exp(self.steps[i]))
        for i in range(self.ratios.coordinates):
            self.position[i] = start.quantities[listed + i].value + self.steps[listed + i]
        if not self.ratios.set_position(&self.position[0]):
            return -INFINITY
        self.ratios.propose()
        for i in range(self.laws.count):
            self.set_variables(start, <Increments>self.laws.items[i], listed + self.ratios.coordinates + i * self.count)
        return gain

    cdef void set_variables(self, LocalNormal start, Increments law, int listed) noexcept nogil:
        cdef double increment
        cdef Normal given
        cdef int i
        for i in range(self.count):
            given, increment = law.law(self.order[i]), start.quantities[listed + i].value + self.steps[listed + i]
            law.clock.set_variable(self.order[i], given.mean + sqrt(given.variance) * increment)


cdef inline double work_by_clock(double ages, double clocks) noexcept nogil:
    """Multiplications in a factorisation. The ages come last, and have a dense matrix."""
    return ages**3 / 6 + 3 * clocks * ages**2


cdef inline double work_by_node(double ages, double clocks) noexcept nogil:
    """A column then has a few entries for each clock."""
    return 12 * ages * clocks**3


cdef inline bint sees(Likelihood likelihood, int node) noexcept nogil:
    """Whatever the branch's length, since the matrix's pattern must not depend on that."""
    return likelihood.information(node, 1) > 0


cdef inline void observe(Spread *spread, double value) noexcept nogil:
    """Its weights fall slowly, so that the start of warm-up is soon forgotten."""
    cdef double weight = MEMORY / (spread.count + MEMORY * MEMORY)
    cdef double deviation = log(value) - spread.mean if spread.count else 0
    spread.mean = spread.mean + weight * deviation if spread.count else log(value)
    spread.variance = max(spread.variance + weight * (deviation * deviation - spread.variance), LEAST_VARIANCE)
    spread.count += 1
