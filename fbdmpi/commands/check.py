"""`fbdmpi check`."""

import fbdmpi
from fbdmpi.commands import AnalysisFile


def command(analysis: AnalysisFile) -> None:
    """Read everything, build a starting tree, and print the model."""
    print(fbdmpi.check(analysis))
