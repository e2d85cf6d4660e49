"""Lambda in this process: each function runs with its own environment, services and policy."""

import json
import os
import sys
import threading
import time
from collections import ChainMap
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch
from uuid import uuid4

import boto3
from botocore import signers
from botocore.client import BaseClient
from botocore.exceptions import ClientError
from moto.awslambda.models import LambdaBackend
from moto.stepfunctions.models import stepfunctions_backends

from draftproof_functions import wiring
from tests.support import iam


@dataclass
class Actor:
    """A function or a state machine."""

    name: str
    statements: list
    variables: dict = field(default_factory=dict)
    handler: object = None
    timeout: int = 0
    services: object = None


def role_statements(role_arn):
    client, role = boto3.client("iam"), role_arn.rpartition("/")[2]
    return [
        statement
        for name in client.list_role_policies(RoleName=role)["PolicyNames"]
        for statement in client.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]["Statement"]
    ]


class Lambdas:
    """Set `around` to a function of (name, event, run) to watch or to break an invocation."""

    def __init__(self, clock):
        self.clock = clock
        self.around = lambda name, event, run: run()
        self.calls = []
        """Of each AWS call: who made it, the operation and its parameters."""
        self.denied = []
        self.machines = {
            each.arn: Actor(each.name, role_statements(each.roleArn))
            for each in stepfunctions_backends[iam.ACCOUNT][iam.REGION].state_machines
        }
        self.functions = {}
        for each in boto3.client("lambda").get_paginator("list_functions").paginate().search("Functions"):
            module, _, attribute = each["Handler"].rpartition(".")
            self.functions[each["FunctionName"]] = Actor(
                each["FunctionName"],
                role_statements(each["Role"]),
                each["Environment"]["Variables"],
                getattr(import_module(module), attribute),
                each["Timeout"],
            )

    def invoke(self, name, event):
        function = self.functions[name]
        deadline = time.monotonic() + function.timeout
        context = SimpleNamespace(
            function_name=name,
            aws_request_id=str(uuid4()),
            get_remaining_time_in_millis=lambda: int((deadline - time.monotonic()) * 1000),
        )

        def run():
            with _acting_as(function):
                return json.loads(json.dumps(function.handler(event, context)))

        return self.around(name, event, run)

    @contextmanager
    def running(self):
        cached, start = wiring.aws_services, threading.Thread.start

        def own_services():
            function = _actor()
            function.services = function.services or replace(cached.__wrapped__(), clock=self.clock)
            return function.services

        def start_as_the_same_actor(thread):
            thread.actor = _actor()
            start(thread)

        with ExitStack() as stack:
            for name, module in list(sys.modules.items()):
                if name.startswith("draftproof") and getattr(module, "aws_services", None) is cached:
                    stack.enter_context(patch.object(module, "aws_services", own_services))
            for owner, name, replacement in (
                (os, "environ", _OwnEnvironment(os.environ)),
                (threading.Thread, "start", start_as_the_same_actor),
                (LambdaBackend, "invoke", self._from_moto),
                *self._policing(),
            ):
                stack.enter_context(patch.object(owner, name, replacement))
            yield self

    def _from_moto(self, name, _qualifier, body, _headers, response_headers):
        try:
            result = self.invoke(name.removesuffix(":$LATEST").rpartition(":")[2], json.loads(body or "{}"))
        except Exception as error:
            response_headers["x-amz-function-error"] = "Unhandled"
            result = {"errorType": type(error).__name__, "errorMessage": str(error)}
        return json.dumps(result).encode()

    def _policing(self):
        call, url, post = (
            BaseClient._make_api_call,
            signers.generate_presigned_url,
            signers.generate_presigned_post,
        )

        def checked_call(client, operation, parameters):
            self._check(client, operation, parameters)
            # What moto does to answer is not the caller's doing. An execution's threads act as its machine.
            starting = operation == "StartExecution"
            with _acting_as(self.machines[parameters["stateMachineArn"]] if starting else None):
                return call(client, operation, parameters)

        # Whoever uses a signed address acts with the signer's rights.
        def checked_url(client, ClientMethod, Params=None, *args, **options):
            self._check(client, client.meta.method_to_api_mapping[ClientMethod], Params)
            return url(client, ClientMethod, Params, *args, **options)

        def checked_post(client, Bucket, Key, *args, **options):
            self._check(client, "PutObject", {"Bucket": Bucket, "Key": Key})
            return post(client, Bucket, Key, *args, **options)

        yield BaseClient, "_make_api_call", checked_call
        yield signers, "generate_presigned_url", checked_url
        yield signers, "generate_presigned_post", checked_post

    def _check(self, client, operation, parameters):
        if not (actor := _actor()):
            return
        self.calls.append((actor.name, operation, parameters))
        try:
            asked = iam.accesses(client.meta.service_model.service_name, operation, parameters)
        except (KeyError, ValueError):
            asked = [iam.Access(f"{operation}, which tests/support/iam.py cannot judge,", "anything")]
        if refused := [f"{actor.name}: {each}" for each in asked if not iam.allows(actor.statements, each)]:
            self.denied += refused
            raise ClientError({"Error": {"Code": "AccessDeniedException", "Message": refused[0]}}, operation)


def _actor():
    return getattr(threading.current_thread(), "actor", None)


@contextmanager
def _acting_as(actor):
    thread, before = threading.current_thread(), _actor()
    thread.actor = actor
    try:
        yield
    finally:
        thread.actor = before


class _OwnEnvironment(ChainMap):
    """Steps and requests run side by side, so the variables go with the thread."""

    def __init__(self, real):
        self._real = real

    @property
    def maps(self):
        return [actor.variables, self._real] if (actor := _actor()) else [self._real]

    def copy(self):
        return dict(self)
