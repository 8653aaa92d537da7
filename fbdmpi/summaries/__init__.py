"""What can be said of a run from its store alone: convergence, tables and exported samples."""
