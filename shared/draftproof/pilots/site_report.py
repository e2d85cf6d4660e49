"""A site's jev-pilot-v1 report, from its own records."""

import math

from draftproof.access.sites import Site
from draftproof.adjudication.samples import v1_samples
from draftproof.adjudication.status import view
from draftproof.pilots.measuring import measure
from draftproof.pilots.report import Report, build_report
from draftproof.pilots.window import Window
from draftproof.storage.site_store import SiteStore


def site_report(store: SiteStore, site: Site, window: Window, *, seconds: float = math.inf) -> Report:
    """The first sample that overlaps the window counts, whole, so a later one cannot improve on it."""
    metrics = measure(store, site, window, seconds=seconds)
    samples = [view(store, site, each) for each in v1_samples(store)]
    start, end = metrics.window.start, metrics.window.end
    own = next(
        (each for each in samples if each.first_viewed_at < end and start <= each.last_viewed_at), None
    )
    others = [each for each in samples if each is not own]
    return build_report(metrics, None, store.clock(), sample=own, other_samples=others)
