"""Decisions, dates, times and lists as people say them."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

Tone = Literal["good", "bad", "unsure", "plain"]

DECISIONS: dict[str, tuple[str, Tone]] = {
    "go": ("Go", "good"),
    "no_go": ("No go", "bad"),
    "insufficient_data": ("Undecided", "unsure"),
}


def day(moment: str | date) -> str:
    """A timestamp's day is its UTC day."""
    when = date.fromisoformat(moment[:10]) if isinstance(moment, str) else moment
    return f"{when.day} {when:%b %Y}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "—"
    if milliseconds < 100:
        return "under 0.1 s"
    return f"{milliseconds / 1000:,.1f} s" if milliseconds < 120_000 else f"{milliseconds / 60_000:,.1f} min"


def listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def time_change(ratio: float) -> str:
    change = f"{abs(1 - ratio):.0%}"
    return "about the same time" if change == "0%" else f"{change} {'less' if ratio < 1 else 'more'} time"
