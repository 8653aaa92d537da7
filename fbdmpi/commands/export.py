"""`fbdmpi export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fbdmpi.commands import RunFolder


def command(
    folder: RunFolder,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write run1.log, run1.trees, run2.log, ...")],
    no_trees: Annotated[bool, Option("--no-trees", help="Leave out the trees.")] = False,
) -> None:
    """Write every sample as Tracer logs and NEXUS trees."""
    from fbdmpi.store.reader import Store
    from fbdmpi.summaries.export import export as write

    store = Store(folder)
    for warning in store.warnings:
        print(f"Note: {warning}")
    paths = write(store, out, trees=not no_trees)
    print(f"Wrote {store.checkpoint.samples:,} samples a run to {out}: {', '.join(path.name for path in paths)}")
