"""Dataclasses as JSON text beside a few flat arrays, and back. Nothing stored is ever run as code."""

import dataclasses
import json
import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis import plain
from fbdmpi.store import records

KINDS = {
    name: kind
    for module in (plain, records)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and dataclasses.is_dataclass(kind)
}


def encode(record: object) -> dict[str, NDArray[Any]]:
    """The datasets of a file. Arrays of one type share a dataset, since a topology brings thousands of small ones."""
    pools: dict[str, list[NDArray[Any]]] = defaultdict(list)
    used: Counter[str] = Counter()

    def walk(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            pool = value.dtype.name
            pools[pool].append(value.ravel())
            used[pool] += value.size
            return {"@": "array", "dataset": pool, "start": used[pool] - value.size, "shape": value.shape}
        if dataclasses.is_dataclass(value):
            fields = {field.name: walk(getattr(value, field.name)) for field in dataclasses.fields(value)}
            return {"@": type(value).__name__, **fields}
        if isinstance(value, dict):
            return {"@": "map", "items": walk(list(value.items()))}
        if isinstance(value, tuple | list):
            return [walk(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return {"@": "float", "text": str(value)}
        return value.item() if isinstance(value, np.generic) else value

    text = json.dumps(walk(record), allow_nan=False).encode()
    return {"json": np.frombuffer(text, np.uint8)} | {pool: np.concatenate(parts) for pool, parts in pools.items()}


def decode(datasets: dict[str, NDArray[Any]]) -> Any:
    """The record that `encode` was given, with tuples for its lists. A field that the file lacks takes its default."""

    def walk(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(walk, value))
        if not isinstance(value, dict):
            return value
        kind = value.pop("@")
        if kind == "array":
            start, shape = value["start"], value["shape"]
            return datasets[value["dataset"]][start : start + math.prod(shape)].reshape(shape)
        if kind == "map":
            return dict(walk(value["items"]))
        if kind == "float":
            return float(value["text"])
        return KINDS[kind](**{name: walk(field) for name, field in value.items()})

    return walk(json.loads(datasets["json"].tobytes()))
