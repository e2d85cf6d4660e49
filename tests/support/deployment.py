"""A synthesized template, created under moto and called through its own routes."""

import json
import os
import re
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import boto3
import urllib3
from moto.stepfunctions.models import stepfunctions_backends

from draftproof.storage.dynamodb import DynamoTable
from draftproof_infra.local.gateway import build_event, result_body
from tests.support.iam import ACCOUNT, REGION
from tests.support.lambdas import Lambdas
from tests.support.moto_fixes import mocked_aws
from tests.support.service import Answer, Service
from tests.support.templates import resources

PROVIDER_KEY = "dummy-provider-key"
PUBLIC_URL = "https://api.example.test"

# moto makes these. It passes over other types in silence, and drops any variable that refers to one.
_MADE = {
    "AWS::DynamoDB::Table",
    "AWS::IAM::Policy",
    "AWS::IAM::Role",
    "AWS::KMS::Key",
    "AWS::Lambda::Function",
    "AWS::Logs::LogGroup",
    "AWS::S3::Bucket",
    "AWS::StepFunctions::StateMachine",
}


class Deployment(Service):
    """Has the clients of `Service`. `services` is the operator's view, whose calls no policy limits."""

    def __init__(self, template, lambdas, outputs, issuer):
        self.template, self.lambdas, self.outputs = template, lambdas, outputs
        self.routes = route_table(template)
        self.routes_taken = set()
        services = SimpleNamespace(table=DynamoTable(outputs["Table"]), clock=lambdas.clock)
        super().__init__(services, SimpleNamespace(issue=lambda _site, user, _lifetime: issuer.token(user)))

    def set_provider_key(self, key):
        boto3.client("secretsmanager").put_secret_value(
            SecretId=self.outputs["ProviderSecret"], SecretString=key
        )

    def set_variables(self, **variables):
        """As a deployment with these variables would: every function starts afresh."""
        for function in self.lambdas.functions.values():
            function.variables.update({name: str(value) for name, value in variables.items()})
            function.services = None

    def deliver(self, event):
        key = choose_route(self.routes, event["requestContext"]["http"]["method"], event["rawPath"])
        self.routes_taken.add(key)
        return self.lambdas.invoke(self.routes[key], event)

    def _as_event(self, method, target, headers, body):
        result = self.deliver(build_event(method, target, headers, body, "127.0.0.1"))
        headers = urllib3.HTTPHeaderDict(result["headers"])
        headers.extend([("Set-Cookie", cookie) for cookie in result["cookies"]])
        return Answer(result["statusCode"], headers, result_body(result))


def route_table(template):
    """The name of each route's function."""
    functions = resources(template, "Lambda::Function")
    integrations = resources(template, "ApiGatewayV2::Integration")

    def function_of(route):
        integration = integrations[route["Target"]["Fn::Join"][1][1]["Ref"]]
        return functions[integration["IntegrationUri"]["Fn::GetAtt"][0]]["FunctionName"]

    return {
        route["RouteKey"]: function_of(route) for route in resources(template, "ApiGatewayV2::Route").values()
    }


def choose_route(keys, method, path):
    """API Gateway's order: a fixed segment, then a parameter, then a greedy parameter."""
    fitting = [
        key
        for key in keys
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", key.replace("{proxy+}", ".*")), f"{method} {path}")
    ]
    return min(fitting, key=lambda key: ("+}" in key, [part.startswith("{") for part in key.split("/")]))


@contextmanager
def deploy(template, *, clock, addresses, issuer=None):
    """`addresses` maps the template's stand-in addresses to the servers that the test has started."""
    config = {"core": {"reset_boto3_session": False}, "stepfunctions": {"execute_state_machine": True}}
    with mocked_aws(config), patch.dict(os.environ, VALIDATE_LAMBDA_S3="false"):
        # Like the template's, this secret has no value.
        secret = boto3.client("secretsmanager").create_secret(Name="provider-key")["ARN"]
        body = json.dumps(_for_moto(template, secret))
        for stand_in, address in addresses.items():
            body = body.replace(stand_in, address)
        stacks = boto3.client("cloudformation")
        stacks.create_stack(StackName="draftproof", TemplateBody=body, Capabilities=["CAPABILITY_IAM"])
        (stack,) = stacks.describe_stacks()["Stacks"]
        _make_state_machines_run()

        with Lambdas(clock).running() as lambdas:
            outputs = {each["OutputKey"]: each["OutputValue"] for each in stack["Outputs"]}
            yield Deployment(template, lambdas, outputs, issuer)
        assert not lambdas.denied, f"The synthesized policies do not allow {sorted(set(lambdas.denied))}"


def _for_moto(template, secret):
    made = {
        # moto fails on a key's tags.
        name: {"Type": each["Type"], "Properties": each["Properties"] | {"Tags": []}}
        for name, each in template["Resources"].items()
        if each["Type"] in _MADE and not name.startswith("Custom")
    }
    stand_ins = {"AWS::SecretsManager::Secret": secret, "AWS::ApiGatewayV2::Api": PUBLIC_URL}

    def resolved(node):
        match node:
            case {"Ref": str(name)} | {"Fn::GetAtt": [name, _]} if (
                name in template["Resources"].keys() - made
            ):
                return stand_ins.get(template["Resources"][name]["Type"], name)
            case dict():
                return {key: resolved(value) for key, value in node.items()}
            case list():
                return list(map(resolved, node))
        return node

    return resolved({"Resources": made, "Outputs": template["Outputs"]})


def _make_state_machines_run():
    """CloudFormation puts them in the backend that only stores them."""
    for machine in list(stepfunctions_backends[ACCOUNT][REGION].state_machines):
        boto3.client("stepfunctions").create_state_machine(
            name=machine.name, definition=machine.definition, roleArn=machine.roleArn
        )
