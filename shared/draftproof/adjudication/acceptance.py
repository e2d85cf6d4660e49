"""A registered pilot's sample, as its test of bad acceptance takes it."""

from draftproof.adjudication.samples import sample_address
from draftproof.adjudication.tally import concluded
from draftproof.storage.site_store import SiteStore
from draftproof.trials.verdict import AdjudicatedSample


def adjudicated_sample(store: SiteStore, pilot_id: str) -> AdjudicatedSample | None:
    """None until every item is settled."""
    drawn = store.get(sample_address(pilot_id))
    if not drawn or not (result := (sample := concluded(store, drawn)).result):
        return None
    return AdjudicatedSample(
        accepted=sample.accepted or [],
        drawn=sample.drawn,
        unavailable=sample.drawn - result.judged,
        adjudicators=result.adjudicators,
        judged_twice=result.agreement.n,
        agreed=result.agreement.k,
    )
