"""The FORMAT command of a NEXUS matrix: which sites are DNA, and what each symbol means."""

import re
import string

import numpy as np

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import DNA, INVALID, MOST_STATES
from fbdmpi.files.nexus import Command
from fbdmpi.files.sites import Mask, parse_sites
from fbdmpi.files.text import NOT_SUPPORTED, QUOTED, unquote

_OPTION = re.compile(rf"(\w+)(?:\s*=\s*({QUOTED}|(?:mixed\s*)?\([^)]*\)|\S+))?", re.IGNORECASE)
_IS_DNA = {"dna": True, "rna": True, "nucleotide": True, "standard": False}
GROUP = re.compile(r"[({][^(){}]*[)}]")  # a polymorphism or an uncertainty


def options(command: Command) -> dict[str, str]:
    return {key.lower(): unquote(value) for key, value in _OPTION.findall(command.text)}


class Format:
    def __init__(self, command: Command) -> None:
        self.place = command.place
        self.options = options(command)
        self.interleaved = self._is_on("interleave")
        self.match_symbol = self.options.get("matchchar", ".")
        self.datatype = self.options.get("datatype", "standard").lower()
        for datatype in re.findall(r"[a-z]+", self.datatype.removeprefix("mixed")) or [self.datatype]:
            if datatype not in _IS_DNA:
                raise InputError(f"{self.place}: {datatype} data are {NOT_SUPPORTED}. It reads DNA and standard data.")
        for layout in ("transpose", "nolabels", "tokens"):
            if self._is_on(layout):
                raise InputError(
                    f"{self.place}: {layout.upper()} is {NOT_SUPPORTED}. "
                    "Save the matrix with one named row a taxon and one symbol a state."
                )

    def _is_on(self, key: str) -> bool:
        return self.options.get(key, "no").lower() not in ("no", "false")

    def dna_sites(self, count: int) -> Mask:
        if self.datatype in _IS_DNA:
            return np.full(count, _IS_DNA[self.datatype])
        is_dna, times_named = np.zeros(count, dtype=bool), np.zeros(count, dtype=int)
        for name, sites in re.findall(r"([a-z]+)\s*:([^a-z)]*)", self.datatype):
            try:
                mask = parse_sites(sites, count, {})
            except ValueError as error:
                raise InputError(f"{self.place}: in mixed(), {error}") from None
            is_dna[mask] = _IS_DNA.get(name, False)
            times_named += mask
        if (times_named != 1).any():
            site = np.argmax(times_named != 1) + 1
            raise InputError(f"{self.place}: mixed() must give each site one data type. Correct it for site {site}.")
        return is_dna

    def alphabet(self, is_dna: bool) -> dict[str, int]:
        alphabet = dict(DNA) if is_dna else self._standard_states()
        for symbol in ("?", "-", self.options.get("missing", "?"), self.options.get("gap", "-")):
            if len(symbol) != 1:
                raise InputError(f"{self.place}: MISSING and GAP each take one symbol, not {symbol!r}.")
            alphabet[symbol] = 0
        for symbol, meaning in re.findall(rf"(\S)\s*=\s*({GROUP.pattern}|\S)", self.options.get("equate", "")):
            alphabet[symbol] = group_code(meaning, alphabet)
        return {symbol.swapcase()[0]: code for symbol, code in alphabet.items()} | alphabet

    def _standard_states(self) -> dict[str, int]:
        """A digit is its own code. Other symbols follow the highest listed digit, in the order of their list."""
        listed = _spell_out(self.options.get("symbols", string.digits + string.ascii_uppercase))
        if not self._is_on("respectcase"):
            listed = listed.upper()
        reserved = {*string.digits, "?", "-", self.options.get("missing"), self.options.get("gap")}
        others = [symbol for symbol in dict.fromkeys(listed) if symbol not in reserved]
        digits = max((int(symbol) + 1 for symbol in listed if symbol in string.digits), default=0) if others else 10
        symbols = [*string.digits[:digits], *others][:MOST_STATES]
        return {symbol: 1 << state for state, symbol in enumerate(symbols)}


def _spell_out(symbols: str) -> str:
    """Drops separators, and turns 0~3 into 0123."""
    joined = re.sub(r"[\s,]", "", symbols)
    return re.sub(r"(?a)(\w)~(\w)", lambda ends: "".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1))), joined)


def group_code(group: str, alphabet: dict[str, int]) -> int:
    """Any of the group's states; missing if one of them is."""
    codes = {alphabet.get(symbol, INVALID) for symbol in _spell_out(re.sub(r"[(){}/&]", "", group))} or {INVALID}
    return 0 if 0 in codes and INVALID not in codes else int(np.bitwise_or.reduce(list(codes)))
