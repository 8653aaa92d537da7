"""Densities of the time tree."""
