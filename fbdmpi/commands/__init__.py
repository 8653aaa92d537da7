"""The commands. Each module is one, and defines `command`. It imports what it needs late, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument

AnalysisFile = Annotated[Path, Argument(metavar="ANALYSIS", help="The analysis file.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The output folder of a run.")]
