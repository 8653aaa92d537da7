"""The posterior of the root's age with infinitely many sites under a strict clock (Yang and Rannala 2006)."""

import numpy as np


def root_posterior(grid, taxa, distance, log_rate_prior, log_age_prior):
    """Weights on the grid. `log_age_prior` takes the root's age, which fixes all the others."""
    log = (taxa - 3) * np.log(grid) + log_rate_prior(distance / grid) + log_age_prior(grid)
    weights = np.exp(log - log.max())
    return weights / weights.sum()
