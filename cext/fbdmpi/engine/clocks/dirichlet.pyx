"""The Dirichlet-process clock (Heath, Holder and Huelsenbeck 2012)."""

from libc.math cimport exp, lgamma, log

from fbdmpi.engine.clocks.clock cimport Hold
from fbdmpi.engine.journal cimport put, put_term
from fbdmpi.engine.parameters cimport changed


cdef class DirichletClock(Paced):
    """The variable is the logarithm of the relative rate. The process is about a gamma law of mean 1 and variance v.

    The root and sampled ancestors, which have no branch, take part too. That leaves the law of the others as it is,
    and a move of the tree only hands the variables round. To other moves the clock is strict, since tied rates
    cannot follow one branch's length.
    """

    def __init__(self, tree, random, rate, variance, bint per_root_age, Parameter concentration):
        super().__init__(tree, random, rate, variance, per_root_age)
        self.categories = Categories(tree.size, 0)
        self.concentration = concentration
        self.depend_on(concentration)
        self.count = Parameter(self.journal, [1])

    cdef void rebuild(self) noexcept nogil:
        Paced.rebuild(self)
        self.process_term = 0
        self.group(False)
        self.count.value[0] = self.categories.count
        self.update_process()

    cdef double update_holding(self, Hold hold) noexcept nogil:
        if self.rates_moved or changed(self.variance) or changed(self.concentration):
            put(self.journal, &self.rates_moved, 0)
            self.update_process()
        return Paced.update_holding(self, hold)

    cdef void group(self, bint also_without_branch) noexcept nogil:
        cdef int i
        self.categories.empty()
        for i in range(self.tree.list_all()):
            if also_without_branch or self.expected[self.tree.listed[i]] > 0:
                self.categories.add(self.variable[self.tree.listed[i]])

    cdef void update_process(self) noexcept nogil:
        self.group(True)
        cdef double term = self.categories.log_probability(self.concentration.value[0])
        cdef int category
        for category in range(self.categories.count):
            term += self.log_base(self.categories.value[category])
        put_term(self.journal, &self.process_term, term, &self.log_density)

    cdef double log_base(self, double variable) noexcept nogil:
        cdef double shape = 1 / self.variance.value[0]
        return shape * (log(shape) + variable - exp(variable)) - lgamma(shape)

    cdef double draw(self, int node) noexcept nogil:
        return self.random.log_gamma(1 / self.variance.value[0]) + log(self.variance.value[0])

    cdef double relative_rate(self, int node) noexcept nogil:
        return exp(self.variable[node])

    cdef void update_length(self, int node) noexcept nogil:
        self.set_length(node, self.expected[node] * self.relative_rate(node))

    cdef double lift(self, int node) noexcept nogil:
        self.lifted_joint = self.tree.parent[node]
        return 0

    cdef double place(self, int node, bint redraw) noexcept nogil:
        if self.tree.parent[node] != self.lifted_joint:
            self.set_variable(self.tree.parent[node], self.variable[self.lifted_joint])
        return 0
