"""What a deployment is made of, and one caller's use of it."""

from dataclasses import dataclass
from datetime import datetime

from draftproof.access.callers import Caller, Identity
from draftproof.access.sites import Site
from draftproof.adjudication.sealing import DraftKeys
from draftproof.clock import Clock, utc_now
from draftproof.decisions.provider import Provider
from draftproof.jobs.work import Starter
from draftproof.limits import Limits
from draftproof.reviews.content import Content
from draftproof.sign_in.setup import ConsoleSetup
from draftproof.storage.files import Files
from draftproof.storage.site_store import SiteStore
from draftproof.storage.table import Table


@dataclass(frozen=True)
class Services:
    """Built once a process: on AWS from the environment, and on one machine from the data folder."""

    table: Table
    files: Files
    jobs: Starter
    identity: Identity
    provider: Provider | None
    limits: Limits
    content: Content
    clock: Clock = utc_now
    draft_keys: DraftKeys | None = None
    console: ConsoleSetup = ConsoleSetup()  # noqa: RUF009


@dataclass(frozen=True)
class Call:
    """One request by an identified caller on one site."""

    services: Services
    store: SiteStore
    site: Site
    caller: Caller
    request_id: str
    started: float
    """By `time.monotonic`. Deadlines count from here, so that time spent on the CMS is inside them."""

    def now(self) -> datetime:
        return self.services.clock()
