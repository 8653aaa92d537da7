"""`fbdmpi status`."""

from typing import Annotated

from typer import Option

from fbdmpi.commands import RunFolder


def command(
    folder: RunFolder, as_json: Annotated[bool, Option("--json", help="Print one JSON object, for scripts.")] = False
) -> None:
    """Show progress, convergence and the time left, also while the run goes on."""
    from fbdmpi.runs.status import status

    found = status(folder)
    print(found.json() if as_json else found)
