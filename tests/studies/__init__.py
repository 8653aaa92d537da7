"""Simulation studies that are too long for CI. docs/validation.md has their commands and results."""
