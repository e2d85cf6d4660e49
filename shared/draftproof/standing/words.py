"""Decisions, figures, dates, times and lists as people say them."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

Tone = Literal["good", "bad", "unsure", "plain"]
Unit = Literal["ratio", "share", "ms"]

DECISIONS: dict[str, tuple[str, Tone]] = {
    "go": ("Go", "good"),
    "no_go": ("No go", "bad"),
    "insufficient_data": ("Undecided", "unsure"),
}
_FORMATS: dict[Unit, tuple[float, int, str]] = {
    "ratio": (1, 2, ""),
    "share": (100, 1, "%"),
    "ms": (0.001, 1, " s"),
}
"""Each unit's factor, usual decimals and suffix."""


def requirement(unit: Unit, threshold: float, *, at_least: bool) -> str:
    factor, _, suffix = _FORMATS[unit]
    limit = f"{threshold * factor:g}"
    if unit == "ratio" and round(threshold, 2) == threshold:
        limit = f"{threshold:.2f}"
    return f"{'at least' if at_least else 'at most'} {limit}{suffix}"


def figure(value: float, unit: Unit, threshold: float) -> str:
    """With more decimals where the usual ones would make a near miss look like the threshold itself."""
    factor, places, suffix = _FORMATS[unit]
    if unit == "ms" and value < threshold / 2:
        return duration(value)
    shown, limit = value * factor, threshold * factor
    while places < 5 and value != threshold and round(shown, places) == round(limit, places):
        places += 1
    return f"{shown:,.{places}f}{suffix}"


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
