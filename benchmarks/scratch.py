"""Where a benchmark puts its inputs and runs."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def new_folder(scratch: Path | None) -> Iterator[Path]:
    """Always an empty one, so that nothing is replaced or removed. One within `scratch` is kept."""
    if scratch is None:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
        return
    scratch.mkdir(parents=True, exist_ok=True)
    folder = tempfile.mkdtemp(prefix="benchmark-", dir=scratch)
    print(f"The inputs and runs are kept in {folder}", file=sys.stderr)
    yield Path(folder)
