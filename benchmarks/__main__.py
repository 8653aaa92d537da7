"""The command: python -m benchmarks [CASE...] --data FOLDER --seconds N"""

import os

# One core, as in a run. This must precede the import of NumPy.
os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")})

from benchmarks.command import app

app(prog_name="python -m benchmarks")
