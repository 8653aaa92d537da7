"""The compiled sampler. Its Cython sources are under cext/."""
