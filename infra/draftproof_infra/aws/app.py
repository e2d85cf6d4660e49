"""The CDK app that cdk.json runs. A finding of cdk-nag stops it."""

import json
import sys

from aws_cdk import App, Validations
from cdk_nag import AwsSolutionsChecks

from draftproof.errors import DraftproofError, InputError
from draftproof_infra.aws.environments import environment
from draftproof_infra.aws.stack import DraftproofStack


def synthesize(app: App) -> None:
    configured = app.node.try_get_context("environments") or {}
    if not isinstance(configured, dict):
        raise InputError(f"Set `environments` in cdk.json to an object, not {json.dumps(configured)}.")
    DraftproofStack(app, environment(app.node.try_get_context("env"), configured))
    synthesize_if_compliant(app)


def synthesize_if_compliant(app: App) -> None:
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    app.synth()


if __name__ == "__main__":
    try:
        synthesize(App())
    except DraftproofError as error:
        sys.exit(str(error))
