"""The software that made a run, for its record."""

import platform
from functools import cache
from importlib import metadata


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in ("fbdmpi", "numpy", "scipy", "h5py"):
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:  # a checkout that was never installed
            found[package] = "unknown"
    return found
