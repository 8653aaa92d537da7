"""A program run in a folder, with its CPU time and peak memory."""

import resource
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    seconds: float  # of CPU, user and system
    megabytes: float  # at the peak


class Job:
    """GNU time measures it, since a direct child's peak memory would include this process's own."""

    def __init__(self, command: Sequence[object], folder: Path, statuses: Sequence[int], limit: int = 0) -> None:
        """A program is ended once it has used `limit` CPU seconds, if that is given."""
        self.folder, self.output = folder, folder / "output.txt"
        self._statuses = [*statuses, 128 + signal.SIGKILL] if limit else statuses
        with self.output.open("w") as output:
            self._process = subprocess.Popen(
                ["time", "--quiet", "--format=%U %S %M", "--output=usage.txt", *map(str, command)],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                preexec_fn=(lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))) if limit else None,
            )

    def wait(self) -> Usage:
        if (status := self._process.wait()) not in self._statuses:
            ending = "\n".join(self.output.read_text(errors="replace").strip().splitlines()[-12:])
            raise Failure(f"the run in {self.folder} ended with status {status}:\n{ending}")
        user, system, kilobytes = map(float, (self.folder / "usage.txt").read_text().split())
        return Usage(user + system, kilobytes / 1024)
