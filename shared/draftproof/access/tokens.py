"""Bearer tokens: the token says who is calling, and the site's members say what they may do."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, Protocol

import jwt
import urllib3

from draftproof.access.callers import Caller
from draftproof.access.sites import is_user_id, member_address
from draftproof.clock import utc_now
from draftproof.errors import ApiError, UnavailableError
from draftproof.storage.site_store import SiteStore

Claims = dict[str, Any]

_REQUIRED = ["exp", "iss", "sub"]
_PUBLIC_KEY_ALGORITHMS = [
    "RS256",
    "RS384",
    "RS512",
    "PS256",
    "PS384",
    "PS512",
    "ES256",
    "ES384",
    "ES512",
    "EdDSA",
]
_CLOCK_SKEW_SECONDS = 5
_ISSUER_TIMEOUT_SECONDS = 3


class Verifier(Protocol):
    def verify(self, token: str) -> Claims:
        """Raises jwt.InvalidTokenError for a bad token."""


@dataclass(frozen=True)
class TokenIdentity:
    verifier: Verifier

    def identify(self, store: SiteStore, credential: str) -> Caller:
        try:
            claims = self.verifier.verify(credential)
        except jwt.ExpiredSignatureError:
            raise ApiError("UNAUTHENTICATED", "The token has expired.") from None
        except jwt.InvalidTokenError:
            raise ApiError(
                "UNAUTHENTICATED", "The token is damaged, or was made for another service or data folder."
            ) from None
        if not is_user_id(user := claims["sub"]):
            raise ApiError("UNAUTHENTICATED", "The token's subject is not a usable user id.")
        if claims.get("site", store.site) != store.site:
            return Caller("user", user, frozenset(), refusal="principal_site_mismatch")
        store.expect_user(user)
        member = store.get(member_address(user))
        return Caller("user", user, frozenset(member.roles if member else ()), credential)


class LocalIssuer:
    """Signs and verifies tokens on one machine."""

    _NAME = "draftproof-local"

    def __init__(self, key: bytes) -> None:
        self._key = key

    def issue(self, site: str, user: str, lifetime: timedelta) -> str:
        claims = {
            "iss": self._NAME,
            "aud": self._NAME,
            "sub": user,
            "site": site,
            "exp": utc_now() + lifetime,
        }
        return jwt.encode(claims, self._key, "HS256")

    def verify(self, token: str) -> Claims:
        return jwt.decode(
            token,
            self._key,
            ["HS256"],
            audience=self._NAME,
            issuer=self._NAME,
            options={"require": _REQUIRED},
        )


class OidcIssuer:
    """Verifies tokens against the keys that an OpenID Connect issuer publishes."""

    def __init__(self, url: str, audiences: Collection[str]) -> None:
        self.url = url
        self._audiences = audiences

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The issuer's discovery document."""
        address = self.url.rstrip("/") + "/.well-known/openid-configuration"
        try:
            document: dict[str, Any] = urllib3.request(
                "GET", address, timeout=_ISSUER_TIMEOUT_SECONDS, retries=1
            ).json()
            if document["issuer"] == self.url and isinstance(document["jwks_uri"], str):
                return document
        except (urllib3.exceptions.HTTPError, ValueError, LookupError, TypeError) as error:
            raise UnavailableError("The identity provider cannot be reached.") from error
        raise UnavailableError("The identity provider's discovery document names another issuer.")

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        # An unknown key id fetches the set again, as it may be new, but at most once a second.
        address = self.metadata["jwks_uri"]
        return jwt.PyJWKClient(address, lifespan=300, timeout=_ISSUER_TIMEOUT_SECONDS, cooldown_duration=1)

    def verify(self, token: str) -> Claims:
        claims: Claims = jwt.decode(
            token,
            self._key_for(jwt.get_unverified_header(token).get("kid")),
            _PUBLIC_KEY_ALGORITHMS,
            issuer=self.url,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": _REQUIRED, "verify_aud": False},
        )
        # Cognito's access tokens have no audience, and name the client instead.
        named = claims.get("aud", claims.get("client_id"))
        if not any(
            audience in (named if isinstance(named, list) else [named]) for audience in self._audiences
        ):
            raise jwt.InvalidAudienceError
        return claims

    def _key_for(self, key_id: str | None) -> jwt.PyJWK:
        try:
            return self._keys.get_signing_key(key_id or "")
        except (jwt.PyJWTError, ValueError, OSError) as error:
            # The library has one error class for a key that is not in the set and for a set that is broken.
            if str(error).startswith("Unable to find a signing key"):
                raise jwt.InvalidSignatureError from None
            raise UnavailableError("The identity provider's keys cannot be read.") from error
