"""Samples as text for other programs: a Tracer log and a NEXUS file of trees for each run."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from fbdmpi.errors import InputError
from fbdmpi.store.reader import Store
from fbdmpi.store.records import Block, Header
from fbdmpi.summaries.newick import newick_trees, quoted


def export(store: Store, out: Path, trees: bool = True) -> list[Path]:
    """Writes run1.log, run1.trees, ... and returns their paths. Only an earlier export of this run is replaced."""
    mark = f"fbdmpi samples {store.identity}"
    formats = {"log": (_log_head, _log_rows, "")} | ({"trees": (_trees_head, _tree_rows, "END;\n")} if trees else {})
    runs = range(store.header.analysis.settings.runs)
    paths = {(run, suffix): out / f"run{run + 1}.{suffix}" for run in runs for suffix in formats}
    _prepare(out, list(paths.values()), mark)
    unfinished = {key: path.with_name(f".{path.name}.{os.getpid()}.tmp") for key, path in paths.items()}
    try:
        with ExitStack() as stack:
            streams = {key: stack.enter_context(path.open("w", encoding="utf-8")) for key, path in unfinished.items()}
            for (run, suffix), stream in streams.items():
                stream.write(formats[suffix][0](store.header, run, mark))
            for block in store.blocks():
                for (run, suffix), stream in streams.items():
                    stream.writelines(formats[suffix][1](store.header, run, block))
            for (_, suffix), stream in streams.items():
                stream.write(formats[suffix][2])
        for key, path in paths.items():
            unfinished[key].replace(path)
    finally:
        for path in unfinished.values():
            path.unlink(missing_ok=True)
    return list(paths.values())


def _prepare(out: Path, paths: list[Path], mark: str) -> None:
    try:
        for path in filter(Path.exists, paths):
            with path.open("rb") as stream:
                if mark.encode() not in stream.read(100):
                    raise InputError(f"{path} exists and is not an export of this run. Move it, or give another --out.")
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {error.filename}: {error.strerror}. Give another --out.") from None


def _states(header: Header, block: Block) -> range:
    spacing = header.cycles_per_sample
    return range(block.start * spacing, block.stop * spacing, spacing)


def _log_head(header: Header, run: int, mark: str) -> str:
    names = "\t".join(re.sub(r"\s", "_", column) for column in ("state", *header.columns))
    seed, version = header.analysis.settings.seed, header.versions["fbdmpi"]
    return (
        f"# {mark}\n# run {run + 1}, seed {seed}, version {version}, warm-up {header.warmup_samples} samples\n{names}\n"
    )


def _log_rows(header: Header, run: int, block: Block) -> Iterator[str]:
    template = "%d" + "\t%.17g" * len(header.columns) + "\n"
    for state, values in zip(_states(header, block), block.values[run], strict=True):
        yield template % (state, *values.tolist())


def _trees_head(header: Header, run: int, mark: str) -> str:
    names = [quoted(taxon.name) for taxon in header.analysis.taxa]
    labels = "".join(f"\t\t{name}\n" for name in names)
    numbers = ",\n".join(f"\t\t{number} {name}" for number, name in enumerate(names, 1))
    return (
        f"#NEXUS\n[{mark}, run {run + 1}]\n"
        f"BEGIN TAXA;\n\tDIMENSIONS NTAX={len(names)};\n\tTAXLABELS\n{labels}\t\t;\nEND;\n"
        f"BEGIN TREES;\n\tTRANSLATE\n{numbers}\n\t\t;\n"
    )


def _tree_rows(header: Header, run: int, block: Block) -> Iterator[str]:
    clocks = [clock.name for clock in header.analysis.clocks][: block.rate.shape[2]]
    trees = newick_trees(block.parent[run], block.age[run], block.rate[run], clocks)
    for state, tree in zip(_states(header, block), trees, strict=True):
        yield f"tree STATE_{state} = [&R] {tree}\n"
