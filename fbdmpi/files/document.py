"""A YAML file as dictionaries, lists and text, with the line of every key.

Scalars stay text, for the schema to convert: YAML itself would turn a taxon NO into False and the site 010 into 8.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.text import NOT_SUPPORTED, read_text

Keys = tuple[str | int, ...]

_LARGEST_MB = 2
_MOST_VALUES = 500_000  # aliases can multiply a small file
_OPEN_CALL = re.compile(r"\w+\s*\([^()]*")


@dataclass
class Document:
    source: str
    content: object = None
    lines: dict[Keys, int] = field(default_factory=dict)
    matrices: dict[Path, Matrix] = field(default_factory=dict)  # those that an importer has read, by resolved path
    _values: int = 0

    def place(self, keys: Keys) -> str:
        """The file, the line of the deepest of these keys that it holds, and the keys."""
        line = next((self.lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self.lines), None)
        names = ".".join(key for key in keys if isinstance(key, str))
        return self.source + (f", line {line}" if line else "") + (f", {names}" if names else "")

    def convert(self, node: yaml.Node, keys: Keys) -> object:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise InputError(f"{self.source}: the file holds more than the limit of {_MOST_VALUES:,} values.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        if isinstance(node, yaml.SequenceNode):
            items = _rejoined([(item, item) for item in node.value], node.flow_style)
            self.lines.update({(*keys, index): item.start_mark.line + 1 for index, (item, _) in enumerate(items)})
            return [self.convert(item, (*keys, index)) for index, (_, item) in enumerate(items)]
        return None if _is_null(node) else node.value.strip()

    def _mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        for key, value in _rejoined(node.value, node.flow_style):
            place = f"{self.source}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{place}: a key must be a name, not a list or a mapping.")
            path = (*keys, key.value)
            if key.value in own:
                raise InputError(f"{place}: {key.value} is already given on line {self.lines[path]}. Keep only one.")
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self._mapping(value, keys)
            else:
                self.lines[path] = key.start_mark.line + 1
                own[key.value] = self.convert(value, path)
        return merged | own


def _is_null(node: yaml.Node) -> bool:
    return bool(node.tag.endswith(":null"))


def _rejoined(
    entries: list[tuple[yaml.Node, yaml.Node]], in_brackets: bool | None
) -> list[tuple[yaml.Node, yaml.Node]]:
    """Inside [] and {} YAML splits `beta(1, 1)` at its comma, into a further item or a key without a value."""
    joined: list[tuple[yaml.Node, yaml.Node]] = []
    for key, value in entries:
        last = joined[-1][1] if joined and in_brackets else None
        is_open = isinstance(last, yaml.ScalarNode) and len(last.value) < 500 and _OPEN_CALL.fullmatch(last.value)
        if last and is_open and isinstance(key, yaml.ScalarNode) and (value is key or _is_null(value)):
            joined[-1] = (joined[-1][0], yaml.ScalarNode(last.tag, f"{last.value}, {key.value}"))
        else:
            joined.append((key, value))
    return joined


def read_document(path: Path) -> Document:
    text = read_text(path, _LARGEST_MB).replace("\xa0", " ")  # pasted from a web page
    if re.match(r"(?i)\s*#nexus", text):
        raise InputError(
            f"{path}: a NEXUS file or MrBayes block as the analysis is {NOT_SUPPORTED}. "
            f"Write an analysis file in YAML with `data: {path.name}`."
        )
    document = Document(str(path))
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        document.content = root and document.convert(root, ())
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(error, path, text)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: there is a control character here. Remove it.") from None
    except RecursionError:
        raise InputError(f"{path}: the values are nested too deeply, or an alias refers to itself.") from None
    return document


def _syntax_message(error: yaml.MarkedYAMLError, path: Path, text: str) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
    cure = "Check the indentation, the brackets and the space after each colon."
    if "\t" in "".join(text.split("\n")[line : line + 1]):
        cure = "Use spaces in place of tabs."
    elif "alias" in context or "escape" in str(error.problem):
        cure = "Put a value that starts with * or holds a backslash in 'single quotes'."
    return f"{path}, line {line + 1}: this is not valid YAML ({error.problem}{context}). {cure}"
