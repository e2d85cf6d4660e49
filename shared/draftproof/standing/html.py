"""A pilot's report as a page that needs no other file."""

from functools import cache
from importlib.resources import files

from draftproof import pages
from draftproof.pilots.report import Report
from draftproof.standing import before_after, randomised
from draftproof.standing.parts import Standing
from draftproof.trials.report import TrialReport


def standing_of(report: Report | TrialReport) -> Standing:
    return before_after.standing(report) if isinstance(report, Report) else randomised.standing(report)


def render_html(report: Report | TrialReport) -> str:
    return pages.render("draftproof", "pilot.html", standing=standing_of(report), stylesheet=_stylesheet)


@cache
def _stylesheet() -> str:
    return pages.stylesheet() + (files("draftproof") / "templates" / "standing.css").read_text(
        encoding="utf-8"
    )
