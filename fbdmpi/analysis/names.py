"""Names that are spelt in more than one way."""

import re
from collections.abc import Iterable, Sequence

_MARKS = re.compile(r"""['"`\u2018\u2019\u201c\u201d\u2020]|(?<!\d)_+|_+(?![\d_])""")  # t1_11 is not t11_1
_SHORTEST, _LONGEST = 5, 200  # of names that are searched for slips


def name_key(name: str) -> str:
    """The same for names that differ only by spaces, underscores, quotes or the dagger of an extinct taxon."""
    return _MARKS.sub("", name)


class Spellings:
    """Gives each name its first spelling. Two spellings that one data file or tree tells apart stay apart."""

    def __init__(self, files: Sequence[Iterable[str]], others: Iterable[str]) -> None:
        self._first: dict[str, str] = {}
        self._apart: set[str] = set()
        for names in files:
            own: dict[str, str] = {}
            self._apart |= {key for name in names if own.setdefault(key := name_key(name), name) != name}
            self._first = own | self._first
        for name in others:
            self._first.setdefault(name_key(name), name)

    def first(self, name: str) -> str:
        key = name_key(name)
        return name if key in self._apart else self._first.get(key, name)


def near_misses(names: list[str], others: list[str]) -> list[tuple[str, str]]:
    """Pairs that one slip of the keyboard could explain. Short names and numbered series are too often alike."""
    names, others = _sharing_an_end(names, others), _sharing_an_end(others, names)
    by_variant = {variant: other for other in others for variant in _shortened(other)}
    return list({name: by_variant[key] for name in names for key in _shortened(name) if key in by_variant}.items())


def with_suffixes(names: list[str], others: list[str]) -> list[tuple[str, str]]:
    """Pairs of a species' name and a longer one that starts with it, such as one with a specimen's number."""
    known = set(names)
    starts = (
        ("_".join(words[:count]), other) for other in others for words in [other.split("_", 4)] for count in (2, 3)
    )
    return list({name: other for name, other in starts if name in known}.items())


def _sharing_an_end(names: list[str], others: list[str]) -> list[str]:
    ends = {end for other in others for end in _ends(other)} if names else set()
    return [name for name in names if not ends.isdisjoint(_ends(name))] if ends else []


def _ends(name: str) -> tuple[str, str]:
    """A slip leaves one end as it was."""
    return name[:2].lower(), name[-2:].lower()


def _shortened(name: str) -> list[str]:
    if not _SHORTEST <= len(name) < _LONGEST:
        return []
    name = name.lower()
    return [name, *(name[:cut] + name[cut + 1 :] for cut in range(len(name)) if not name[cut].isdigit())]
