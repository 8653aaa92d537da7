"""Changes to an analysis file: how they are given, and how they are applied."""

import copy
import re
from collections.abc import Iterator, Mapping
from typing import Any

from fbdmpi.config.fields import plain_word
from fbdmpi.errors import InputError
from fbdmpi.io.document import Document, parse_document
from fbdmpi.io.text import suggestion
from fbdmpi.models.clocks import CLOCKS
from fbdmpi.models.clocks.lognormal import SCALES
from fbdmpi.models.registry import Registry
from fbdmpi.models.trees import TREE_PRIORS

Change = dict[str, Any]  # keys of the analysis file, with text for their values, as a `Document` has them
EXAMPLE = "`strict: {clock: {model: strict}}`"
# Keys that say one thing in different ways, so that a section takes only one of them.
TREE_RIVALS = ({"root_age", "origin_age"}, {"extant_fraction", "living_species"})
CLOCK_RIVALS = ({"rate", "rate_per_root_age"}, set(SCALES), {"categories", "concentration"})


def named_changes(document: Document) -> Iterator[tuple[str, Change]]:
    if not (isinstance(document.content, dict) and document.content):
        raise InputError(f"{document.source}: give each change a name, and under it its keys, as in {EXAMPLE}.")
    for name, change in document.content.items():
        if not (isinstance(change, dict) and change):
            raise InputError(f"{document.place((name,))}: put keys of the analysis file under this, as in {EXAMPLE}.")
        yield name, change


def setting(text: str) -> Change:
    """From clock.model=strict. A value is read as YAML, and an empty one removes the key."""
    if not (found := re.fullmatch(r"(?s)\s*([^=.\s]+(?:\.[^=.\s]+)*)\s*=(.*)", text)):
        raise InputError(f"--set {text}: write keys of the analysis file and a value, as in clock.model=strict.")
    change: Any = parse_document(found[2], f"--set {text}").content
    for key in reversed(found[1].split(".")):
        change = {key: change}
    return dict(change)


def apply(change: Change, document: Document) -> None:
    """Mappings are merged, key by key. Other values take the place of the file's, but `drop_taxa` adds to them."""
    if not isinstance(document.content, dict):
        return  # the schema says what is wrong with it
    content = _merged(document.content, copy.deepcopy(change), ())
    if change.get("drop_taxa"):
        names = (*_listed(document.content.get("drop_taxa")), *_listed(change["drop_taxa"]))
        content["drop_taxa"] = (
            list(dict.fromkeys(names)) if all(isinstance(name, str) for name in names) else list(names)
        )
    document.content, document.lines = content, {}  # a line of the file would point at the value before the change


def _listed(names: Any) -> list[Any]:
    return names if isinstance(names, list) else [names] if names else []


def _merged(old: Mapping[str, Any], change: Change, keys: tuple[str, ...]) -> dict[str, Any]:
    merged = dict(old)
    if keys == ("tree",):
        merged = _for_model(merged, TREE_PRIORS, change.get("prior"))
        merged = _without_rivals(merged, change, TREE_RIVALS)
    elif keys == ("clock",) or (len(keys) == 2 and keys[0] == "clocks"):
        merged = _without_rivals(_for_model(merged, CLOCKS, change.get("model")), change, CLOCK_RIVALS)
    for key, value in change.items():
        if value is None and key not in old:
            known = suggestion(key, old) or " Leave this out."
            raise InputError(f"the analysis has no {'.'.join((*keys, key))} to remove.{known}")
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(own if isinstance(own := merged.get(key), dict) else {}, value, (*keys, key))
        else:
            merged[key] = value
    return merged


def _without_rivals(section: dict[str, Any], change: Change, rivals: tuple[set[str], ...]) -> dict[str, Any]:
    replaced = {rival for keys in rivals for key in keys if change.get(key) for rival in keys - {key}}
    return {key: value for key, value in section.items() if key not in replaced}


def _for_model(section: dict[str, Any], registry: Registry[Any], chosen: object) -> dict[str, Any]:
    """Without the keys that a newly chosen model does not take, as a strict clock takes no variance."""
    if not (isinstance(name := plain_word(chosen), str) and name in registry):
        return section
    return {key: value for key, value in section.items() if name in (registry.with_option(key) or [name])}
