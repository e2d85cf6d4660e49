"""What each API handler may do. A handler with no row here cannot be deployed."""

from dataclasses import replace

from draftproof.errors import DraftproofError
from draftproof.storage.records import Kind
from draftproof_infra.aws.needs import Needs

GRANTS = {
    "meta": Needs(table=False),
    "settings": Needs(put={Kind.SETTING, Kind.SETTING_CHANGE}),
    "profiles": Needs(put={Kind.PROFILE, Kind.PROFILE_VERSION}),
    "rollout": Needs(put={Kind.ASSIGNMENT}),
    "decisions": Needs(put={Kind.AUDIT}, update={Kind.QUOTA}, provider=True),
    "reviews": Needs(
        put={Kind.RUN, Kind.ITEM_RUN, Kind.RETAKEN_RUN, Kind.IDEMPOTENCY, Kind.AUDIT},
        update={Kind.QUOTA},
        provider=True,
    ),
    "feedback": Needs(put={Kind.FEEDBACK}),
    "sessions": Needs(put={Kind.SESSION, Kind.RUN_SESSION, Kind.IDEMPOTENCY}),
    # 1,769 MB is where Lambda gives a whole core.
    "metrics": Needs(memory_mb=1769),
    "audit": Needs(),
    "pilots": Needs(put={Kind.PILOT}, delete={Kind.PILOT}, libraries={"statistics"}, memory_mb=1769),
}

FIRST_USE = frozenset({Kind.SITE, Kind.SETTING, Kind.SETTING_CHANGE})
"""Behind LumiBase no operator makes a site: whichever handler meets it first does, and adopts its setting."""


def needs_of(handler: str, *, behind_lumibase: bool) -> Needs:
    if not (needs := GRANTS.get(handler)):
        raise DraftproofError(f"The handler {handler!r} has no row in {__name__}.")
    return replace(needs, put={*needs.put, *FIRST_USE}) if behind_lumibase and needs.table else needs
