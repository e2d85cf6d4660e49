"""The steps of a pilot report. Its files are written once, and no purge touches them."""

import json
from datetime import datetime

from draftproof.access.sites import get_site
from draftproof.jobs.pipeline import Turn
from draftproof.jobs.records import ReportOrder
from draftproof.jobs.work import Work
from draftproof.pilots import report_markdown as v1_markdown
from draftproof.pilots.report import Report
from draftproof.pilots.site_report import site_report
from draftproof.pilots.window import Window
from draftproof.trials import report_markdown as v2_markdown
from draftproof.trials.registration import get_pilot
from draftproof.trials.report import TrialReport, pilot_report

_REPORT = "report.json"


def measure(turn: Turn) -> Work:
    """Reads every row, however long that takes."""
    order, site = _order(turn), get_site(turn.store)
    report: Report | TrialReport
    if order.pilot_id:
        report = pilot_report(turn.store, site, get_pilot(turn.store, order.pilot_id))
    else:
        start, end = (datetime.fromisoformat(str(moment)) for moment in (order.start, order.end))
        report = site_report(turn.store, site, Window(start, end))
    turn.results.put(_REPORT, _json(report.model_dump()))
    return turn.work


def render(turn: Turn) -> Work:
    """From the stored JSON alone, so that all the files say the same."""
    from draftproof.standing.html import render_html

    document = json.loads(turn.results.read(_REPORT))
    report: Report | TrialReport
    if _order(turn).pilot_id:
        report = TrialReport.model_validate(document)
        markdown = v2_markdown.render_markdown(report)
    else:
        report = Report.model_validate(document)
        markdown = v1_markdown.render_markdown(report)
        turn.results.put("metrics.json", _json(document["metrics"]))
    turn.results.put("report.md", markdown.encode(errors="backslashreplace"))
    turn.results.put("report.html", render_html(report).encode(errors="backslashreplace"))
    brief = {name: document[name] for name in ("protocolVersion", "decision", "decisionReason")}
    return turn.succeed(brief | {"simulated": report.simulated})


def _order(turn: Turn) -> ReportOrder:
    order = turn.job().order
    assert isinstance(order, ReportOrder)
    return order


def _json(document: object) -> bytes:
    return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
