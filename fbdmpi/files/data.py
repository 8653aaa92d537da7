"""A data file of any format, recognised by its content."""

import re
from pathlib import Path

from fbdmpi.errors import InputError
from fbdmpi.files.fasta import parse_fasta
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.nexus import is_nexus
from fbdmpi.files.nexus_matrix import parse_nexus_matrix
from fbdmpi.files.text import NOT_SUPPORTED, read_text


def read_matrix(path: Path) -> Matrix:
    text = read_text(path)
    if re.match(r"\s*>", text):
        return parse_fasta(text, str(path))
    if is_nexus(text):
        return parse_nexus_matrix(text, str(path))
    for name, pattern in (("PHYLIP", r"\A\s*\d+[ \t]+\d+\s"), ("TNT", r"(?i)\bxread\b")):
        if re.search(pattern, text):
            raise InputError(f"{path}: {name} files are {NOT_SUPPORTED}. Convert it to NEXUS or FASTA.")
    raise InputError(f"{path}: a data file must be NEXUS, which starts with #NEXUS, or FASTA, which starts with >.")
