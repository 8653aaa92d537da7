"""The command: python -m benchmarks.long_runs PART ANALYSIS"""

import os

from fbdmpi.environment import ONE_THREAD

# One core, as in a run. This must precede the import of NumPy.
os.environ.update(ONE_THREAD)

import typer

from benchmarks.long_runs.forecast import forecast
from benchmarks.long_runs.launches import many_ranks, marathon, two_ranks

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for part in (two_ranks, many_ranks, forecast, marathon):
    app.command()(part)
app(prog_name="python -m benchmarks.long_runs")
