"""Trees, fossils and characters drawn from the models that the sampler fits. `simulate.simulate` is the entry point."""
