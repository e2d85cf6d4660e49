"""A loopback OpenID Connect issuer: discovery, keys, and signed tokens."""

import json
import time
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from tests.support.loopback import LoopbackServer, QuietHandler

AUDIENCE = "draftproof"


@cache
def private_key(key_id):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class FakeIssuer(LoopbackServer):
    """`key_ids` are the published keys. With `outage` set to (status, body), every request gets that."""

    def __init__(self, handler=None):
        super().__init__(handler or IssuerHandler)
        self.key_ids = ["first"]
        self.outage = None

    def token(self, user, *, key_id="first", signed_by=None, **claims):
        """A claim given as None is left out."""
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": user, "exp": int(time.time()) + 3600, **claims}
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, private_key(signed_by or key_id), "RS256", {"kid": key_id})

    def documents(self):
        keys = [
            {
                **RSAAlgorithm.to_jwk(private_key(key_id).public_key(), as_dict=True),
                "kid": key_id,
                "use": "sig",
            }
            for key_id in self.key_ids
        ]
        discovery = {
            "issuer": self.url,
            "jwks_uri": f"{self.url}/keys",
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
        }
        return {"/.well-known/openid-configuration": discovery, "/keys": {"keys": keys}}


class IssuerHandler(QuietHandler):
    def do_GET(self):
        document = self.server.documents().get(self.path)
        self.answer(*(self.server.outage or (200 if document else 404, json.dumps(document))))
