"""Trees, branch lengths and characters drawn from the models that the sampler fits."""
