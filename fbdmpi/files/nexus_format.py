"""The FORMAT command of a NEXUS matrix: each site's type, and what each symbol means."""

import re
import string

import numpy as np

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import ALPHABETS, MATCH, MOST_STATES, Alphabet, Kind, Kinds
from fbdmpi.files.nexus import Command
from fbdmpi.files.rows import GROUP, group_code, spell_out
from fbdmpi.files.sites import parse_sites
from fbdmpi.files.text import NOT_SUPPORTED, QUOTED, unquote

_OPTION = re.compile(rf"(\w+)(?:\s*=\s*({QUOTED}|(?:mixed\s*)?\([^)]*\)|\S+))?", re.IGNORECASE)
_KINDS = {
    **dict.fromkeys(("dna", "rna", "nucleotide"), Kind.DNA),
    **dict.fromkeys(("restriction", "binary"), Kind.BINARY),
    **{"protein": Kind.PROTEIN, "standard": Kind.STANDARD, "continuous": Kind.CONTINUOUS},
}


def options(command: Command) -> dict[str, str]:
    return {key.lower(): unquote(value) for key, value in _OPTION.findall(command.text)}


class Format:
    def __init__(self, command: Command) -> None:
        self.place = command.place
        self.options = options(command)
        self.interleaved = self._is_on("interleave") or self._is_on("interleaved")
        self.transposed = self._is_on("transpose")
        self.has_tokens = self._is_on("tokens")
        self.has_labels = not self._is_on("nolabels") and self.options.get("labels", "").lower() != "no"
        self.datatype = self.options.get("datatype", "standard").lower()
        is_mixed = self.datatype.startswith("mixed")
        for datatype in re.findall(r"[a-z]+", self.datatype.removeprefix("mixed")) if is_mixed else [self.datatype]:
            if datatype not in _KINDS:
                raise InputError(
                    f"{self.place}: {datatype} data are {NOT_SUPPORTED}. "
                    "Set DATATYPE to DNA, RNA, protein, standard, restriction or mixed()."
                )

    def _is_on(self, key: str) -> bool:
        return self.options.get(key, "no").lower() not in ("no", "false")

    def kinds(self, count: int) -> Kinds:
        if self.datatype in _KINDS:
            return np.full(count, _KINDS[self.datatype], dtype=np.uint8)
        kinds, times_named = np.zeros(count, dtype=np.uint8), np.zeros(count, dtype=int)
        for name, sites in re.findall(r"([a-z]+)\s*:([^a-z)]*)", self.datatype.removeprefix("mixed")):
            try:
                mask = parse_sites(sites, count, {})
            except ValueError as error:
                raise InputError(f"{self.place}: in mixed(), {error}") from None
            kinds[mask] = _KINDS[name]
            times_named += mask
        if (times_named != 1).any():
            site = np.argmax(times_named != 1) + 1
            raise InputError(f"{self.place}: mixed() must give each site one data type. Correct it for site {site}.")
        return kinds

    def alphabet(self, kind: Kind) -> Alphabet:
        alphabet = self._standard_states() if kind is Kind.STANDARD else dict(ALPHABETS[kind])
        for symbol in ("?", "-", self.options.get("missing", "?"), self.options.get("gap", "-")):
            if len(symbol) != 1:
                raise InputError(f"{self.place}: MISSING and GAP each take one symbol, not {symbol!r}.")
            alphabet[symbol] = 0
            if not self._is_on("respectcase"):
                alphabet[symbol.swapcase()[0]] = 0
        for symbol, meaning in re.findall(rf"(\S)\s*=\s*({GROUP.pattern}|\S)", self.options.get("equate", "")):
            alphabet[symbol] = group_code(meaning, alphabet)
        alphabet = {".": MATCH} | {symbol.swapcase()[0]: code for symbol, code in alphabet.items()} | alphabet
        return alphabet | dict.fromkeys(self.options.get("matchchar", "")[:1], MATCH)

    def _standard_states(self) -> Alphabet:
        """A digit is its own code. Other symbols follow the highest listed digit, in the order of their list."""
        listed = spell_out(self.options.get("symbols", string.digits + string.ascii_uppercase))
        if not self._is_on("respectcase"):
            listed = listed.upper()
        reserved = {*string.digits, "?", "-", self.options.get("missing"), self.options.get("gap")}
        others = [symbol for symbol in dict.fromkeys(listed) if symbol not in reserved]
        digits = max((int(symbol) + 1 for symbol in listed if symbol in string.digits), default=0) if others else 10
        symbols = [*string.digits[:digits], *others][:MOST_STATES]
        return {symbol: 1 << state for state, symbol in enumerate(symbols)}
