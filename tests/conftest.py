"""Makes the benchmarks importable, without letting an uncompiled checkout hide the installed package."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if not any(ROOT.glob("fbdmpi/engine/*.so")):
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
sys.path.append(str(ROOT))
