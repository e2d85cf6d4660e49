"""The services on one machine, from the data folder and the environment."""

from collections.abc import Mapping

from draftproof.access.tokens import TokenIdentity
from draftproof.adjudication.sealing import LocalKeys
from draftproof.clock import Clock, utc_now
from draftproof.decisions.embedded import EmbeddedProvider
from draftproof.decisions.jev import JevProvider
from draftproof.decisions.provider import EMBEDDED, Provider, endpoint_from_env, provider_name
from draftproof.limits import limits_from_env
from draftproof.lumibase.content import LumiBaseContent
from draftproof.lumibase.identity import lumibase_identity
from draftproof.reviews.content import NoCms
from draftproof.services import Services
from draftproof.sign_in.setup import console_from_env
from draftproof.storage.table import Table
from draftproof_infra.local.data_folder import DataFolder
from draftproof_infra.local.jobs import JobRunner


def local_services(
    folder: DataFolder, env: Mapping[str, str], *, table: Table | None = None, clock: Clock = utc_now
) -> Services:
    limits = limits_from_env(env)
    lumibase = lumibase_identity(env, limits)
    return Services(
        limits=limits,
        console=console_from_env(env),
        provider=_provider(env),
        table=table or folder.table,
        files=folder.files(clock),
        jobs=JobRunner(folder.path / "locks"),
        clock=clock,
        draft_keys=LocalKeys(folder.key("drafts")),
        identity=lumibase or TokenIdentity(folder.issuer),
        content=LumiBaseContent() if lumibase else NoCms(),
    )


def _provider(env: Mapping[str, str]) -> Provider | None:
    """A provider that is named but has no key is not replaced by another."""
    name = provider_name(env)
    endpoint = None if name == EMBEDDED else endpoint_from_env(name or "typesafe", env)
    if endpoint:
        return JevProvider(endpoint)
    return EmbeddedProvider() if name in (None, EMBEDDED) else None
