"""Checks on a form that only the CMS can make."""

from contextlib import suppress

from draftproof.access.callers import Caller
from draftproof.errors import ApiError
from draftproof.lumibase.content import collection_names
from draftproof.lumibase.identity import StudioUser
from draftproof.standing.words import listed
from draftproof_functions.console.forms import Form

_MOST_LISTED = 20


def check_collections(form: Form, field: str, caller: Caller) -> None:
    """A misspelt collection would leave a pilot recording nothing. A CMS that cannot say stops nobody."""
    if not isinstance(caller, StudioUser) or not form.names(field):
        return
    with suppress(ApiError):
        known = collection_names(caller)
        if known and (unknown := [f"“{name}”" for name in form.names(field) if name not in known]):
            form.refuse(
                field, f"The CMS has no {listed(unknown)}. Choose from: {', '.join(known[:_MOST_LISTED])}."
            )
