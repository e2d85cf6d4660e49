"""The go / no-go report of jev-pilot-v1."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator

from draftproof.adjudication.samples import SampleView
from draftproof.clock import Timestamp, timestamp
from draftproof.errors import InputError
from draftproof.models import Model, Request, describe
from draftproof.pilots import protocol
from draftproof.pilots.cautions import Caution, cautions
from draftproof.pilots.metrics import Metrics, SampleCounts, Splits, Tally, WindowView, judge, summarise
from draftproof.pilots.protocol import Count, Criterion, Minimums
from draftproof.pilots.window import parse_window

Decision = Literal["go", "no_go", "insufficient_data"]

LIMITATIONS = (
    "Only time with the item open in the editor is seen; work done elsewhere is not.",
    "Baseline and assisted sessions are separate, unpaired groups, so other changes between the phases "
    "can pass for an effect.",
    "Only suggestions that an editor viewed are counted.",
    "Run counts, and calls by anything other than a person, do not measure value to editors.",
    "Sessions are reported by the editor's browser, and the same one can be reported twice.",
    "The time ratio is a point estimate with no interval.",
    "The provider's probabilities need not match how often it is right.",
)


class AdjudicationCount(Request):
    """Of a random sample of viewed suggestions, how many a second person judged wrong."""

    sampled: Count
    errors: Count
    adjudicators: Count | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.errors > self.sampled:
            raise ValueError(f"errors ({self.errors}) cannot be more than sampled ({self.sampled})")
        return self


class Adjudicated(Criterion):
    adjudicators: int | None


class NotCollected(Model):
    id: str = protocol.ADJUDICATED.id
    status: Literal["not_collected"] = "not_collected"


class Medians(Model):
    baseline_ms: int | float | None
    assisted_ms: int | float | None
    ratio: float | None


class Report(Model):
    kind: str = "jev-draft-review-pilot"
    report_version: int = 1
    protocol_version: str = protocol.VERSION
    status: Literal["template", "measured"]
    generated_at: Timestamp
    window: WindowView
    sample_counts: SampleCounts
    minimums: Minimums = protocol.MINIMUMS
    insufficient_sample: bool
    criteria: list[Criterion]
    adjudication: Adjudicated | NotCollected
    sample: SampleView | None = None
    """What the service drew. Null if there is none, or if the counts came from a file."""
    decision: Decision
    decision_reason: str
    simulated: bool
    cautions: list[Caution]
    medians: Medians
    splits: Splits
    limitations: list[str]
    metrics: dict[str, Any] | None

    @property
    def file_stem(self) -> str:
        if self.status == "template":
            return f"{self.protocol_version}.template"
        return f"{self.protocol_version}-{datetime.fromisoformat(self.window.end).date()}"


def check_adjudication(document: Any, source: str) -> AdjudicationCount:
    if not isinstance(document, dict):
        raise InputError(f'{source} must be a JSON object such as {{"sampled": 50, "errors": 2}}.')
    # JSON has one kind of number, so 50.0 is 50.
    whole = {key: int(v) if isinstance(v, float) and v.is_integer() else v for key, v in document.items()}
    try:
        return AdjudicationCount.model_validate(whole)
    except ValidationError as error:
        raise InputError(f"{source}: {describe(error)}") from None


def build_report(
    metrics: Metrics | None,
    adjudication: AdjudicationCount | None,
    now: datetime,
    *,
    as_given: dict[str, Any] | None = None,
) -> Report:
    """Without metrics, a template. `as_given` is the input to carry in the report, unknown keys included."""
    figures = metrics or summarise(Tally(), parse_window("", "", now), now)
    time = figures.time_per_item
    criteria = judge(time, figures.suggestions, figures.operations)
    adjudicated = _adjudicated(adjudication) if adjudication else None
    everything = [*criteria, adjudicated] if adjudicated else criteria
    decision, reason = _decide(metrics, everything, adjudicated is not None)
    return Report(
        status="measured" if metrics else "template",
        generated_at=timestamp(now),
        window=figures.window,
        sample_counts=figures.sample_counts,
        insufficient_sample=figures.sample_counts.insufficient,
        criteria=criteria,
        adjudication=adjudicated or NotCollected(),
        decision=decision,
        decision_reason=reason,
        simulated=figures.simulated,
        cautions=cautions(figures, everything),
        medians=Medians(
            baseline_ms=time.baseline.p50_ms,
            assisted_ms=time.assisted.p50_ms,
            ratio=time.assisted_to_baseline_p50,
        ),
        splits=figures.splits,
        limitations=list(LIMITATIONS),
        metrics=(as_given or metrics.model_dump()) if metrics else None,
    )


def _adjudicated(count: AdjudicationCount) -> Adjudicated:
    criterion = protocol.judge_rate(protocol.ADJUDICATED, count.errors, count.sampled)
    return Adjudicated(**dict(criterion), adjudicators=count.adjudicators)


def _decide(metrics: Metrics | None, criteria: list[Criterion], adjudicated: bool) -> tuple[Decision, str]:
    if metrics is None:
        return "insufficient_data", "This is a template, and nothing has been measured."
    if failed := [each.id for each in criteria if each.status == "fail"]:
        return "no_go", f"Failed: {', '.join(failed)}."
    if metrics.truncated:
        return "insufficient_data", "The metrics do not cover every row of the window."
    if not adjudicated:
        return "insufficient_data", "No sample of suggestions has been adjudicated."
    if unsettled := [f"{each.id} ({each.status})" for each in criteria if each.status != "pass"]:
        return "insufficient_data", f"Not yet settled: {', '.join(unsettled)}."
    return "go", "Every criterion passed. This is a recommendation, and it switches nothing on."
