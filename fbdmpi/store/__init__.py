"""The output folder of a run: the only package that talks to HDF5. docs/store.md gives the format."""
