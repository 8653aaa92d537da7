"""Bayesian dating of phylogenies under the fossilized birth-death process."""
