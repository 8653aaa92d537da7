"""The time and memory of `summarize` and `report` on a long run, made by repeating a short one's samples.

python -m benchmarks.results RUN [--trees N]
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import typer

from fbdmpi.store.reader import Store
from fbdmpi.store.writer import Writer, create


def repeat(store: Store, out: Path, samples: int) -> None:
    """An odd number of samples is repeated, so that thinning by powers of two still meets them all."""
    total, state = store.checkpoint.samples, store.checkpoint.state
    out.mkdir()
    create(out, store.header, state)
    writer, done = Writer(out), 0
    start = total // 4 + (total - total // 4 + 1) % 2
    while True:
        for block in store.blocks(start):
            writer.append(part := writer.packer.pack(replace(block, start=done)).only(done, samples))
            done = part.numbers.stop
            if writer.is_full or done == samples:
                writer.commit(state)
            if done == samples:
                return


def measure(*arguments: str, folder: str) -> str:
    job = subprocess.Popen([sys.executable, "-P", "-m", "fbdmpi", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        raise SystemExit(f"fbdmpi {arguments[0]} failed.")
    return f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB"


def main(run: Path, trees: int = 100_000) -> None:
    store = Store(run)
    with tempfile.TemporaryDirectory() as folder:
        repeat(store, Path(folder, "long.run"), trees // store.header.analysis.settings.runs)
        print("summarize:", measure("summarize", "long.run", folder=folder))
        print("summarize --burn-in 0:", measure("summarize", "long.run", "--burn-in", "0", folder=folder))
        print("report, checking the calibrations:", measure("report", "long.run", folder=folder))
        print("report, with that check saved:", measure("report", "long.run", folder=folder))


if __name__ == "__main__":
    typer.run(main)
