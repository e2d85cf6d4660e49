"""A site's jev-pilot-v1 report, from its own records."""

import math

from draftproof.access.sites import Site
from draftproof.pilots.measuring import measure
from draftproof.pilots.report import Report, build_report
from draftproof.pilots.window import Window
from draftproof.storage.site_store import SiteStore


def site_report(store: SiteStore, site: Site, window: Window, *, seconds: float = math.inf) -> Report:
    return build_report(measure(store, site, window, seconds=seconds), None, store.clock())
