"""Which mode a caller is in on a collection."""

from dataclasses import dataclass

from draftproof.errors import ApiError
from draftproof.services import Call
from draftproof.settings.ai_decisions import AiDecisions, Mode
from draftproof.settings.rows import AI_DECISIONS, read_ai_decisions
from draftproof.storage.records import Address, Record

PLACEMENT_READS: tuple[Address[Record], ...] = (AI_DECISIONS,)
"""What `placement` reads, for routes to fetch along with the caller."""


@dataclass(frozen=True)
class Placement:
    mode: Mode
    setting: AiDecisions


def placement(call: Call, collection: str) -> Placement:
    setting = read_ai_decisions(call.store)
    return Placement(setting.mode_of(collection), setting)


def not_assisted() -> ApiError:
    return ApiError("DECISION_DISABLED", "Draft review is not in assisted mode for this collection.")
