"""Accepting a finding of cdk-nag, always with the reason."""

from aws_cdk import Acknowledgment, Stack, Validations
from constructs import IConstruct


def acknowledge(scope: IConstruct, rule: str, reason: str) -> None:
    """`rule` as cdk-nag prints it, such as `IAM5[Resource::*]`, without the name of its pack."""
    Validations.of(scope).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def acknowledge_wildcard(scope: IConstruct, resource: str, reason: str) -> None:
    """`resource` is an ARN with a wildcard, and may hold tokens."""
    acknowledge(scope, f"IAM5[Resource::{_as_printed(Stack.of(scope).resolve(resource))}]", reason)


def _as_printed(resolved: object) -> str:
    match resolved:
        case {"Fn::Join": [str(separator), list(parts)]}:
            return separator.join(map(_as_printed, parts))
        case {"Fn::GetAtt": [name, attribute]}:
            return f"<{name}.{attribute}>"
        case {"Ref": name}:
            return f"<{name}>"
    return str(resolved)
