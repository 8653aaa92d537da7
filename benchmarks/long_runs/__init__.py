"""Measurements of runs on many ranks and over many launches."""
