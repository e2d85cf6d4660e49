"""What was typed into a form, and what is wrong with it, field by field."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from pydantic import ValidationError

from draftproof.errors import ApiError, InputError
from draftproof.models import problems

WHOLE_FORM = ""

Blame = Mapping[str, str | tuple[str, str]]
"""From a rule's dotted path or error code to the field at fault, with plainer words if it needs them."""


@dataclass
class Form:
    values: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def text(self, name: str) -> str:
        return self.values.get(name, "").strip()

    def ticked(self, name: str) -> bool:
        return bool(self.text(name))

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.text(name).split("\n") if line.strip()]

    def names(self, name: str) -> list[str]:
        """Separated by commas, semicolons or lines, and each once."""
        return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;\n]", self.text(name))))))

    def prose(self) -> list[str]:
        """What would take a while to type again. Tokens, ids and choices are all single words."""
        return [text for name in self.values if len((text := self.text(name)).split()) > 1]

    def number(self, name: str, lowest: float, highest: float, *, whole: bool = False) -> float:
        """A field that holds none is marked, and counts as `lowest` so that the others get checked too."""
        try:
            value = float(self.text(name))
        except ValueError:
            value = math.nan
        if lowest <= value <= highest and (value.is_integer() or not whole):
            return value
        self.refuse(name, f"Enter a {'whole ' if whole else ''}number from {lowest:,g} to {highest:,g}.")
        return lowest

    def whole_number(self, name: str, lowest: int, highest: int) -> int:
        return int(self.number(name, lowest, highest, whole=True))

    def share(self, name: str, lowest: float = 0, highest: float = 100) -> float:
        """Typed as a percentage."""
        return round(self.number(name, lowest, highest) / 100, 10)

    def refuse(self, name: str, message: str) -> None:
        self.errors.setdefault(name, message)

    @contextmanager
    def checking(self, blame: Blame | None = None) -> Iterator[None]:
        """Put a rule's refusal beside its field, and go on after the block."""
        try:
            yield
        except ValidationError as error:
            for path, text in problems(error):
                self._blame(blame or {}, path, text)
        except ApiError as error:
            path = list(error.path or [error.code])
            self._blame(blame or {}, path, str(error).removeprefix(f"{'.'.join(path)}: "))
        except InputError as error:
            self.refuse(WHOLE_FORM, str(error))

    def _blame(self, blame: Blame, path: Sequence[str], text: str) -> None:
        known = (".".join(path[:length]) for length in range(len(path), 0, -1))
        found = next((blame[each] for each in known if each in blame), WHOLE_FORM)
        name, words = (found, _sentence(text)) if isinstance(found, str) else found
        self.refuse(name, words)


def percentage(share: float | None) -> str:
    """For a field that `Form.share` reads back."""
    return "" if share is None else f"{share * 100:.10g}"


def _sentence(text: str) -> str:
    text = re.sub(r"^(must|is|cannot) ", r"This \1 ", text)
    return text[:1].upper() + text[1:].removesuffix(".") + "."
