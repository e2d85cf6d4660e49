"""Which mode a caller is in on a collection: by the site's switch, or by a registered pilot's assignment."""

from collections.abc import Callable
from dataclasses import dataclass

from draftproof.errors import ApiError
from draftproof.services import Call
from draftproof.settings.ai_decisions import AiDecisions, Mode
from draftproof.settings.rows import AI_DECISIONS, read_ai_decisions
from draftproof.storage.site_store import Expected
from draftproof.trials.assignment import Assignment
from draftproof.trials.enrolment import OPEN_PILOT, OpenPilot, latest_enrolment, switched_on
from draftproof.trials.following import for_new_form

PLACEMENT_READS: tuple[Expected, ...] = (AI_DECISIONS, OPEN_PILOT, latest_enrolment)
"""What `placement` reads, for routes to fetch along with the caller."""


@dataclass(frozen=True)
class Placement:
    mode: Mode
    setting: AiDecisions
    pilot: OpenPilot | None = None
    """The registered pilot that gave the mode, and then `period` is the caller's period in it."""
    period: int | None = None

    @property
    def pilot_id(self) -> str | None:
        return self.pilot.id if self.pilot else None

    def still_assisted(self, collection: str, setting: AiDecisions) -> bool:
        """Under a setting that may have changed since."""
        return switched_on(setting) if self.pilot else setting.mode_of(collection) == "assisted"


def placement(
    call: Call, collection: str, assignment_of: Callable[[Call, OpenPilot], Assignment | None] = for_new_form
) -> Placement:
    setting, pilot = read_ai_decisions(call.store), call.store.get(OPEN_PILOT)
    if not pilot or collection not in pilot.collections or call.caller.type != "user":
        return Placement(setting.mode_of(collection), setting)
    if switched_on(setting) and (assignment := assignment_of(call, pilot)):
        return Placement(assignment.arm, setting, pilot, assignment.period)
    return Placement("off", setting)


def takes_verdicts(call: Call, collection: str, pilot_id: str | None) -> bool:
    """A registered pilot's run was made in an assisted period, and its verdicts belong there too."""
    setting, pilot = read_ai_decisions(call.store), call.store.get(OPEN_PILOT)
    return (
        switched_on(setting) if pilot and pilot.id == pilot_id else setting.mode_of(collection) == "assisted"
    )


def not_assisted() -> ApiError:
    return ApiError("DECISION_DISABLED", "Draft review is not in assisted mode for this collection.")
