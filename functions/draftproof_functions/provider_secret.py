"""Jev with its key in Secrets Manager, so that a new key takes effect without a deployment."""

import time
from collections.abc import Mapping

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from draftproof.decisions.jev import JevProvider
from draftproof.decisions.provider import HOSTS, Endpoint, endpoint_from_env
from draftproof.decisions.wire import Questions, Reply
from draftproof.errors import ApiError, InputError
from draftproof_functions.tracing import traced

_FRESH_SECONDS = 60
_CONFIG = Config(connect_timeout=1, read_timeout=2, retries={"mode": "standard", "total_max_attempts": 2})


class SecretKeyProvider:
    calibrated = True

    def __init__(self, name: str, secret_id: str, env: Mapping[str, str]) -> None:
        self.name = name
        self.model = env.get("DECISION_MODEL", "").strip() or HOSTS[name].model
        self._secret_id, self._env = secret_id, env
        self._secrets = boto3.client("secretsmanager", config=_CONFIG)
        self._current: tuple[Endpoint, JevProvider] | None = None
        self._read_at = 0.0

    @property
    def endpoint(self) -> Endpoint:
        return self._fresh()[0]

    def prepare(self) -> None:
        self._fresh()

    def ask(self, state: object, questions: Questions, *, timeout: float, model: str | None = None) -> Reply:
        _, provider = self._current or self._fresh()
        with traced(self.name):
            return provider.ask(state, questions, timeout=timeout, model=model)

    def _fresh(self) -> tuple[Endpoint, JevProvider]:
        if self._current is None or time.monotonic() - self._read_at > _FRESH_SECONDS:
            try:
                endpoint = self._read()
            except ApiError:
                self._current = None
                raise
            if self._current is None or self._current[0] != endpoint:
                self._current = endpoint, JevProvider(endpoint)
            self._read_at = time.monotonic()
        return self._current

    def _read(self) -> Endpoint:
        refusals = self._secrets.exceptions
        try:
            key = self._secrets.get_secret_value(SecretId=self._secret_id).get("SecretString", "")
        except (refusals.ResourceNotFoundException, refusals.InvalidRequestException):
            # It has never been given a value, or has been deleted. Neither is an outage to ride out.
            key = ""
        except (BotoCoreError, ClientError) as error:
            if self._current:
                return self._current[0]
            raise ApiError("DECISION_UNAVAILABLE", "The provider's key cannot be read.") from error
        if key.lstrip().startswith("{"):
            raise ApiError(
                "DECISION_NOT_CONFIGURED", "The provider's secret must hold the key as plain text."
            )
        try:
            if endpoint := endpoint_from_env(self.name, {**self._env, HOSTS[self.name].key_variable: key}):
                return endpoint
        except InputError as error:
            raise ApiError("DECISION_NOT_CONFIGURED", str(error)) from None
        raise ApiError("DECISION_NOT_CONFIGURED", "The provider's secret holds no key yet.")
