"""What each API handler may do. A handler with no row here cannot be deployed."""

from functools import reduce
from operator import or_

from draftproof.errors import DraftproofError
from draftproof.storage.records import Kind
from draftproof_infra.aws.needs import Needs

_WHOLE_CORE = 1769
"""The memory, in MB, at which Lambda gives a function one whole core."""

GRANTS = {
    "meta": Needs(table=False),
    "settings": Needs(put={Kind.SETTING, Kind.SETTING_CHANGE}),
    "profiles": Needs(put={Kind.PROFILE, Kind.PROFILE_VERSION}),
    "rollout": Needs(put={Kind.ASSIGNMENT}),
    "decisions": Needs(put={Kind.AUDIT}, update={Kind.QUOTA}, provider=True),
    "reviews": Needs(
        put={
            Kind.RUN,
            Kind.ITEM_RUN,
            Kind.RETAKEN_RUN,
            Kind.IDEMPOTENCY,
            Kind.AUDIT,
            Kind.ASSIGNMENT,
            Kind.KEPT_DRAFT,
        },
        update={Kind.QUOTA},
        provider=True,
        seals_drafts=True,
    ),
    "feedback": Needs(put={Kind.FEEDBACK}),
    "sessions": Needs(put={Kind.SESSION, Kind.RUN_SESSION, Kind.IDEMPOTENCY}),
    "metrics": Needs(put={Kind.ADJUDICATION}, memory_mb=_WHOLE_CORE),
    "audit": Needs(),
    "export": Needs(memory_mb=_WHOLE_CORE),
    "pilots": Needs(
        put={Kind.PILOT, Kind.ADJUDICATION},
        delete={Kind.PILOT, Kind.KEPT_DRAFT},
        libraries={"statistics"},
        memory_mb=_WHOLE_CORE,
    ),
    "adjudicators": Needs(put={Kind.MEMBER}, delete={Kind.MEMBER}),
    "adjudication": Needs(
        put={Kind.ADJUDICATION, Kind.AUDIT, Kind.PILOT},
        delete={Kind.KEPT_DRAFT},
        opens_drafts=True,
        libraries={"statistics"},
        memory_mb=_WHOLE_CORE,
    ),
    "jobs": Needs(
        put={Kind.JOB},
        put_files={"sites/*/uploads/*", "sites/*/working/*"},
        get_files={"sites/*/results/*"},
        controls_jobs=True,
    ),
}
# The console's pages call the same rules as these handlers.
GRANTS["console"] = reduce(
    or_,
    (
        GRANTS[name]
        for name in ("settings", "profiles", "decisions", "pilots", "adjudicators", "adjudication", "jobs")
    ),
    Needs(put={Kind.SIGN_IN}, delete={Kind.SIGN_IN}, libraries={"reports"}),
)

_FIRST_USE = Needs(put={Kind.SITE, Kind.SETTING, Kind.SETTING_CHANGE})
"""Behind LumiBase no operator makes a site: the first handler to meet it does, and adopts its setting."""


def needs_of(handler: str, *, behind_lumibase: bool) -> Needs:
    if not (needs := GRANTS.get(handler)):
        raise DraftproofError(f"The handler {handler!r} has no row in {__name__}.")
    return needs | _FIRST_USE if behind_lumibase and needs.table else needs
