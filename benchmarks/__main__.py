"""The command: python -m benchmarks [CASE...] --data FOLDER --seconds N"""

import os

from fbdmpi.environment import ONE_THREAD

# One core, as in a run. This must precede the import of NumPy.
os.environ.update(ONE_THREAD)

from benchmarks.command import app

app(prog_name="python -m benchmarks")
