"""What the table says of where taxa belong."""

from fbdmpi.analysis.plain import Analysis
from fbdmpi.analysis.taxa import Roster
from fbdmpi.analysis.topology import Topology


def with_placements(analysis: Analysis, roster: Roster, topology: Topology | None) -> Analysis:
    """The table's reader still refuses the columns that would add any."""
    return analysis
