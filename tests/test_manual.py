"""The manual says what the program does."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from fbdmpi.config.fields import Section

TOP = Path(__file__).parents[1]
FOLDERS = ("docs", "configs", "benchmarks")
PAGES = [
    TOP / "README.md",
    TOP / "CHANGELOG.md",
    *sorted(page for name in FOLDERS for page in (TOP / name).rglob("*.md")),
]
GENERATOR = runpy.run_path(str(TOP / "docs" / "generate.py"))


def prose(page):
    return re.sub(r"(?s)```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text())


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


@pytest.mark.parametrize("name", GENERATOR["PAGES"])
def test_generated_pages_are_current(name):
    assert (TOP / "docs" / name).read_text() == GENERATOR["PAGES"][name](), "Run python docs/generate.py."


def test_every_section_of_the_schema_is_listed():
    sections = {each for each in Section.__subclasses__() if ".config.schema." in each.__module__}
    assert sections and sections <= set(GENERATOR["SECTIONS"])


def test_every_link_leads_somewhere():
    links = [(page, *link.partition("#")[::2]) for page in PAGES for link in re.findall(r"\]\(([^):]+)\)", prose(page))]
    targets = [(page.name, page.parent / path if path else page, anchor) for page, path, anchor in links]
    assert len(targets) > 100
    assert [each for each in targets if not each[1].exists() or each[2] and each[2] not in anchors(each[1])] == []


def test_the_examples_import_what_exists():
    blocks = [block for page in PAGES for block in re.findall(r"(?s)```python\n(.*?)```", page.read_text())]
    imports = {line for block in blocks for line in re.findall(r"(?m)^from fbdmpi.* import [\w, ]+$", block)}
    assert len(imports) > 3
    for line in imports:
        exec(line, {})


def test_the_citation_is_of_this_version():
    version = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((TOP / "CITATION.cff").read_text())["version"] == version


def test_the_tutorial_makes_the_files_that_it_names(tmp_path):
    text, work = (TOP / "docs" / "tutorial.md").read_text(), tmp_path / "tutorial"
    (tmp_path / "configs").symlink_to(TOP / "configs")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        if language == "yaml":
            content = yaml.safe_load((work / "study.yaml").read_text())
            content |= {key: content.get(key, {}) | edits for key, edits in yaml.safe_load(block).items()}
            (work / "study.yaml").write_text(yaml.safe_dump(content))
        else:
            script = re.sub(r"evidence (.*) --ranks 2", r"evidence \1 --max-time 2s || [ $? = 75 ]", block)
            script = script.replace("--ranks 2", "--samples 40").replace(" report ", " report --no-prior --format pdf ")
            subprocess.run(["sh", "-ec", script], cwd=work if work.exists() else tmp_path, env=environment, check=True)
    named = re.findall(r"`(\w+\.(?:summary|report)[\w./]*)`", text)
    assert len(named) == 6 and [name for name in named if not (work / name).exists()] == []
    assert (work / "white.yaml").read_text().count("model: white_noise") == 2
