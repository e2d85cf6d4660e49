"""Evaluations and comparisons as pages that need no other file."""

from draftproof import pages
from draftproof_eval import html_charts
from draftproof_eval.compare import Comparison
from draftproof_eval.compare_text import VERDICTS, evidence, metric_cells

MOST_CASES = 50


def render_comparison(comparison: Comparison, *, stylesheet_url: str | None = None) -> str:
    return pages.render(
        "draftproof_eval",
        "comparison.html",
        comparison=comparison,
        verdicts=VERDICTS,
        evidence=evidence,
        metric_cells=metric_cells,
        change_chart=html_charts.changes,
        most=MOST_CASES,
        stylesheet_url=stylesheet_url,
    )
