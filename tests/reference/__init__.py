"""Slow, plain twins of the engine's densities, written from their definitions."""
