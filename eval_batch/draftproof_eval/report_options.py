"""What a report is asked to work out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from draftproof.decisions.wire import Questions
from draftproof.errors import InputError
from draftproof_eval.hints import did_you_mean, quoted

DEFAULT_THRESHOLD = 0.5
MAX_SWEEP_STEPS = 10_000


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    threshold: float | Mapping[str, float] | None = None
    """For every noul, or by question id. The default is 0.5."""
    sweep: bool = True
    sweep_steps: int = 20
    invariance_tolerance: float = 0.2
    costs: tuple[float, float] | None = None
    """Of a false positive and of a false negative, to advise the cheapest threshold."""
    min_precision: float | None = None
    min_recall: float | None = None
    """Either asks for a threshold that keeps this promise with 95% confidence."""
    min_accuracy: float = 0.9
    """How often a choice or score should be right above the advised `minConfidence`."""
    advise: bool = True
    """False for a holdout, on which nothing may be chosen."""

    def __post_init__(self) -> None:
        given = self.threshold.values() if isinstance(self.threshold, Mapping) else [self.threshold or 0]
        if not all(0 <= threshold <= 1 for threshold in given):
            raise InputError("A threshold must be between 0 and 1.")
        if self.sweep_steps > MAX_SWEEP_STEPS:
            raise InputError(f"A sweep takes at most {MAX_SWEEP_STEPS:,} steps.")
        if self.costs and not all(0 < cost < math.inf for cost in self.costs):
            raise InputError("The costs of a false positive and of a false negative must both be above 0.")
        for name in ("precision", "recall", "accuracy"):
            if (target := getattr(self, f"min_{name}")) is not None and not 0 < target <= 0.9999:
                raise InputError(
                    f"The minimum {name} must be above 0 and below 1, such as 0.9, not {target:g}."
                )

    def threshold_of(self, question_id: str) -> float:
        if isinstance(self.threshold, Mapping):
            return self.threshold.get(question_id, DEFAULT_THRESHOLD)
        return DEFAULT_THRESHOLD if self.threshold is None else self.threshold

    def sets_threshold(self, question_id: str) -> bool:
        return (
            question_id in self.threshold
            if isinstance(self.threshold, Mapping)
            else self.threshold is not None
        )

    def check_against(self, questions: Questions) -> None:
        nouls = [key for key, question in questions.items() if question["type"] == "noul"]
        for key in self.threshold if isinstance(self.threshold, Mapping) else ():
            if key not in nouls:
                raise InputError(
                    f"The threshold for {quoted(key)} names no noul question.{did_you_mean(key, nouls)}"
                )
