"""`fbdmpi init`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Unlisted(StrEnum):
    EXTANT = "extant"
    DROP = "drop"


def command(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILES...",
            help="A MrBayes file; an MCMCtree control file; or matrices, a table of ages, a tree and a partition file.",
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The file to write.  [default: the first file's stem.yaml]")
    ] = None,
    unlisted_taxa: Annotated[
        Unlisted | None,
        Option(
            metavar="extant|drop",
            case_sensitive=False,
            help="Taxa that the table lacks.  [default: extant if sequenced, else dropped]",
        ),
    ] = None,
) -> None:
    """Write a commented analysis file from your data, MrBayes block or MCMCtree control file."""
    from fbdmpi.importing.init import init

    print(init(files, out or Path(f"{files[0].stem}.yaml"), unlisted_taxa.value if unlisted_taxa else None))
