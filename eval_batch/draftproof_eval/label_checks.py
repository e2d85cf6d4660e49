"""Finding the labels that would be skipped or misread, before anything is paid for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from draftproof.decisions.wire import Questions
from draftproof.errors import InputError
from draftproof_eval.hints import and_others, did_you_mean, nearest, quoted
from draftproof_eval.labels import as_number, label_index, level_named, options_of

_SHOWN = 10


@dataclass(slots=True)
class _Use:
    first: str
    count: int = 1


class LabelCensus:
    """Each distinct label is judged once, at the end, because a later line may still define its question."""

    def __init__(self) -> None:
        self._uses: dict[str, dict[Any, _Use]] = {}

    def add(self, label: Mapping[str, Any], case_id: str, place: str) -> None:
        for key, value in label.items():
            if value is None or value == "":
                continue
            uses = self._uses.setdefault(key, {})
            # With its type, because True equals 1 and only one of them is a score.
            typed = (dict, "…") if isinstance(value, dict | list) else (type(value), value)
            if use := uses.get(typed):
                use.count += 1
            else:
                uses[typed] = _Use(f"case {case_id}, {place}")

    def check(self, questions: Questions) -> tuple[dict[str, int], list[str]]:
        """What to tell the user, and the usable labels of each question that someone meant to label."""
        strangers = [key for key in self._uses if key not in questions]
        notices = [
            f"label key {quoted(key)} names no question and is ignored "
            f"({_where(list(self._uses[key].values()))}).{did_you_mean(key, questions)}"
            for key in strangers[:_SHOWN]
        ]
        meant = {nearest(key, questions) for key in strangers[:_SHOWN]}
        usable = {}
        for key, question in questions.items():
            uses = [(value, use) for (_, value), use in self._uses.get(key, {}).items()]
            if question["type"] == "score":
                notices += _check_numbers(key, question["criteria"], uses)
            unusable = [(value, use) for value, use in uses if label_index(question, value) is None]
            usable[key] = sum(use.count for _, use in uses) - sum(use.count for _, use in unusable)
            notices += [
                f"label {quoted(value)} of {quoted(key)} is not scored ({_where([use])}). "
                + _advice(question, value)
                for value, use in unusable[:_SHOWN]
            ]
            if len(unusable) > _SHOWN:
                notices.append(f"{len(unusable) - _SHOWN:,} more values of {quoted(key)} are not scored.")
            if not usable[key]:
                notices.append(f"no case has a usable label for {quoted(key)}, so it cannot be measured.")
                if not uses and key not in meant:
                    del usable[key]
        return usable, notices


def _check_numbers(key: str, levels: list[str], uses: list[tuple[Any, _Use]]) -> list[str]:
    """A number counts levels from 0. Refuse where the file shows that its author may have meant otherwise."""
    numbers = [
        (number, use)
        for value, use in uses
        if (number := as_number(value)) is not None
        and not (isinstance(value, str) and level_named(value, levels) is not None)
    ]
    named = {as_number(level): index for index, level in enumerate(levels)}
    for number, use in numbers:
        if number in named and named[number] != number:
            raise InputError(
                f"label {number:g} of {quoted(key)} is ambiguous ({_where([use])}): it is a level's name, "
                f"but a number counts the levels from 0. Write the level's name as a string, such as "
                f"{quoted(levels[named[number]])}."
            )
    past_the_end = [use for number, use in numbers if number == len(levels)]
    if sum(use.count for use in past_the_end) >= 3 and all(number >= 1 for number, _ in numbers):
        raise InputError(
            f"the labels of {quoted(key)} seem to count from 1: none is 0, and {len(levels)} is past the "
            f"last level ({_where(past_the_end)}). Count from 0, or write the levels' names."
        )
    fractions = [use for number, use in numbers if -0.5 <= number < len(levels) - 0.5 and number % 1]
    if not fractions:
        return []
    return [
        f"fractional labels of {quoted(key)} are rounded to a level, halves upward ({_where(fractions)})."
    ]


def _advice(question: Mapping[str, Any], value: object) -> str:
    if question["type"] == "noul":
        return "Write yes or no, true or false, 1 or 0." + did_you_mean(value, ("yes", "true", "false"))
    options = options_of(question)
    if question["type"] == "score":
        return f"Write a level's name, or 0 to {len(options) - 1}.{did_you_mean(value, options)}"
    listed = ", ".join(map(quoted, options[:_SHOWN])) + (", …" if len(options) > _SHOWN else "")
    return did_you_mean(value, options).strip() or f"The options are {listed}."


def _where(uses: list[_Use]) -> str:
    return and_others(uses[0].first, sum(use.count for use in uses) - 1)
