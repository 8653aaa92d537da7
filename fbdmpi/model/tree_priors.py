"""The tree model and the calibrations of an analysis, as parts of the engine."""

from fbdmpi.analysis.plain import Analysis
from fbdmpi.engine.priors.calibrations import Calibration, Calibrations
from fbdmpi.engine.priors.tree_prior import TreePrior
from fbdmpi.engine.priors.uniform import Uniform
from fbdmpi.engine.tree import TimeTree
from fbdmpi.model import priors
from fbdmpi.model.constraints import Constraints
from fbdmpi.model.fbd import fbd_prior
from fbdmpi.model.parameters import Parameters
from fbdmpi.model.tips import tip_densities


def tree_prior(analysis: Analysis, tree: TimeTree, constraints: Constraints, parameters: Parameters) -> TreePrior:
    return fbd_prior(analysis, analysis.fbd, tree, parameters) if analysis.fbd else Uniform(tree)


def calibrations(analysis: Analysis, tree: TimeTree, constraints: Constraints, parameters: Parameters) -> Calibrations:
    found = [Calibration(priors.density(analysis.root_age))] if analysis.root_age else []
    for clade in analysis.clades:
        for prior, on_stem in (clade.age, False), (clade.stem_age, True):
            if prior:
                found.append(Calibration(priors.density(prior), *constraints.crown(clade.taxa), on_stem))
    return Calibrations(tree, tip_densities(analysis), found)
