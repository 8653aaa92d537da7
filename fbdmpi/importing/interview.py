"""How `fbdmpi init` learns a fact that only the user knows: from an option, or else by asking on the terminal."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field

from fbdmpi.errors import InputError

WIDTH = 100


@dataclass(frozen=True)
class Question:
    text: str
    wanted: str  # what to write, in one sentence: it stands beside the blank, and `check` repeats it
    stand_in: object  # any valid value, with which the rest of the analysis can be checked; never written
    read: Callable[[str], object] = str  # from an answer to the key's value; ValueError says what is wrong with it
    option: str = ""  # that of `fbdmpi init` which answers it, such as --sampling


@dataclass
class Interview:
    options: dict[str, str] = field(default_factory=dict)  # the values of those that were given
    on_terminal: bool = False
    used: set[str] = field(default_factory=set)  # the options that a question has called for

    def answer(self, question: Question) -> object:
        """None if the user gives none."""
        if question.option not in self.options:
            return self._ask(question)
        self.used.add(question.option)
        try:
            return question.read(self.options[question.option].strip())
        except ValueError as error:
            raise InputError(f"{question.option} {self.options[question.option]}: {error}") from None

    def _ask(self, question: Question) -> object:
        if self.on_terminal:
            print("\n" + textwrap.fill(f"{question.text} {question.wanted} Enter alone leaves it for later.", WIDTH))
        while self.on_terminal:
            try:
                typed = input("> ").strip()
                return question.read(typed) if typed else None
            except ValueError as error:
                print(error)
            except EOFError:
                self.on_terminal = False
        return None


def one_of(*words: str) -> Callable[[str], str]:
    """Reads an answer that is one of these words, or the start of just one."""

    def read(answer: str) -> str:
        found = [word for word in words if word.startswith(answer.lower())]
        if len(found) != 1:
            raise ValueError(f"write {', '.join(words[:-1])} or {words[-1]}.")
        return found[0]

    return read
