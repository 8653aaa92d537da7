"""What the command line says of its own use. Versions of typer before 0.26 get it wrong beside a recent click."""

from typer.testing import CliRunner

from fbdmpi.cli import app


def test_a_missing_argument_is_named():
    result = CliRunner().invoke(app, ["run"])
    assert (result.exit_code, "Missing argument" in result.output) == (2, True)


def test_help_explains_arguments_and_holds_no_markup():
    text = CliRunner().invoke(app, ["submit", "--help"]).output
    assert "Any options of `fbdmpi run`." in text and "\\[" not in text
