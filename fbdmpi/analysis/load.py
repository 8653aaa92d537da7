"""Reads an analysis file, and every file that it names, into an `Analysis`."""

from pathlib import Path

from fbdmpi.analysis.plain import Analysis
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.resolve import resolve
from fbdmpi.analysis.schema.file import AnalysisFile
from fbdmpi.errors import InputError
from fbdmpi.files.document import read_document


def load_analysis(path: Path, **overrides: object) -> Analysis:
    """Overrides are fields of `Settings`; None means not given. Bad input raises InputError."""
    document = read_document(path)
    try:
        return resolve(AnalysisFile.read(document.content), document, path.parent, overrides)
    except Refusal as refusal:
        raise InputError(f"{document.place(refusal.keys)}: {refusal}") from None
