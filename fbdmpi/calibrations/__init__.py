"""What calibrations ask for, what the prior makes of them, and whether the sequences agree."""
