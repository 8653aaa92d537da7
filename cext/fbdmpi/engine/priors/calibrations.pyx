"""Priors on the ages of fossils, clades and the root. They multiply the tree model's density."""

from libc.math cimport INFINITY, NAN

from fbdmpi.engine.journal cimport put, put_term

import numpy as np


cdef class Calibration:
    def __init__(self, Density density, Clades clades=None, int group=0, bint on_stem=False):
        """On the root; or on group `group` of `clades`; or, without `clades`, on the stem of the tip `group`."""
        self.density = density
        self.clades = clades
        self.group = group
        self.on_stem = on_stem

    cdef int node(self, TimeTree tree) noexcept nogil:
        cdef int crown = self.group if self.on_stem else tree.root
        if self.clades is not None:
            crown = self.clades.node_of[self.group]
        return tree.parent[crown] if self.on_stem else crown


cdef class Calibrations(TreePrior):
    def __init__(self, TimeTree tree, tip_priors, calibrations):
        super().__init__(tree)
        self.tip_priors = Objects(tip_priors)
        self.calibrations = Objects(calibrations)
        self.youngest = np.array([prior.lower for prior in tip_priors])
        self.oldest = np.array([prior.upper for prior in tip_priors])

    cdef void follow(self) noexcept nogil:
        cdef int i
        for i in range(self.tree.moved.count):
            if self.tree.moved.nodes[i] < self.tree.tips:
                self.update_tip(self.tree.moved.nodes[i])
        for i in range(self.calibrations.count):
            self.update(<Calibration>self.calibrations.items[i])

    cdef void rebuild(self) noexcept nogil:
        cdef int i
        self.log_density = 0
        for i in range(self.tree.tips):
            self.term[i] = 0
            self.update_tip(i)
        for i in range(self.calibrations.count):
            (<Calibration>self.calibrations.items[i]).age = NAN
            (<Calibration>self.calibrations.items[i]).term = 0
            self.update(<Calibration>self.calibrations.items[i])

    cdef void update_tip(self, int tip) noexcept nogil:
        cdef double term = (<Density>self.tip_priors.items[tip]).log_density(self.tree.age[tip])
        put_term(self.journal, &self.term[tip], term, &self.log_density)

    cdef void update(self, Calibration calibration) noexcept nogil:
        cdef int node = calibration.node(self.tree)
        if node < 0:
            put(self.journal, &self.log_density, -INFINITY)
        elif self.tree.age[node] != calibration.age:
            put(self.journal, &calibration.age, self.tree.age[node])
            put_term(
                self.journal, &calibration.term, calibration.density.log_density(calibration.age), &self.log_density
            )

    cdef void raise_floors(self, double *floor) noexcept nogil:
        cdef int i, node
        for i in range(self.calibrations.count):
            node = (<Calibration>self.calibrations.items[i]).node(self.tree)
            floor[node] = max(floor[node], (<Calibration>self.calibrations.items[i]).density.lower)
