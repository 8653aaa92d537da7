"""Independent runs of Metropolis-coupled chains, on any number of ranks."""
