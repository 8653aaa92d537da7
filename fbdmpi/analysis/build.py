"""An `Analysis` from the content of an analysis file, whether a user or an importer wrote it."""

from pathlib import Path

from fbdmpi.analysis.blanks import refuse_blanks
from fbdmpi.analysis.plain import Analysis
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.resolve import resolve
from fbdmpi.analysis.schema.file import AnalysisFile
from fbdmpi.errors import InputError
from fbdmpi.files.document import Document, parse_document


def build_analysis(text: str, source: str, folder: Path, **overrides: object) -> Analysis:
    """From YAML text. `source` names it in messages, and its paths are relative to `folder`."""
    document = parse_document(text, source)
    refuse_blanks(document, text)
    return resolve_document(document, folder, overrides)


def resolve_document(document: Document, folder: Path, overrides: dict[str, object]) -> Analysis:
    try:
        return resolve(AnalysisFile.read(document.content), document, folder, overrides)
    except Refusal as refusal:
        raise InputError(f"{document.place(refusal.keys)}: {refusal}") from None
