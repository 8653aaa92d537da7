"""Proposals, and the schedules that order them."""
