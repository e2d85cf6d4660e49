"""The console: pages for admins and adjudicators, over the same rules as the API."""

# Importing a page's module adds its routes.
from draftproof_functions.console import (  # noqa: F401
    adjudicating,
    assets,
    entry,
    pilot,
    planning,
    profiles,
    reports,
    settings,
    trying,
)
from draftproof_functions.console.routing import add_fallbacks, api

__all__ = ["api", "handler"]

add_fallbacks()
handler = api.handler
