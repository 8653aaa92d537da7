"""SLURM: writing and submitting a job, and what the job does."""
