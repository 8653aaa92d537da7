"""Clocks: one length for each branch of the character tree."""
