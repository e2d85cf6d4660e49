"""IAM, offline: what an AWS call asks for, and whether a policy allows it.

It knows only what draftproof's policies use, and raises on anything else, so that nothing passes unexamined.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase

ACCOUNT, REGION = "123456789012", "eu-west-1"

_S3_ACTIONS = {
    "GetObject": "GetObject",
    "HeadObject": "GetObject",
    "PutObject": "PutObject",
    "CreateMultipartUpload": "PutObject",
    "UploadPart": "PutObject",
    "CompleteMultipartUpload": "PutObject",
    "AbortMultipartUpload": "AbortMultipartUpload",
    "DeleteObject": "DeleteObject",
}
_RESOURCE_PARAMETERS = {
    "secretsmanager": ("secretsmanager", ["SecretId"]),
    "kms": ("kms", ["KeyId"]),
    "stepfunctions": ("states", ["stateMachineArn", "executionArn", "mapRunArn"]),
    "lambda": ("lambda", ["FunctionName"]),
}


@dataclass(frozen=True)
class Access:
    action: str
    resource: str
    partition: str | None = None

    def __str__(self):
        return f"{self.action} on {self.partition or self.resource}"


def table_arn(name):
    return f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{name}"


def accesses(service, operation, parameters):
    if service == "dynamodb":
        return list(_dynamodb(operation, parameters))
    if service == "s3":
        return list(_s3(operation, parameters))
    prefix, names = _RESOURCE_PARAMETERS[service]
    (resource,) = (parameters[name] for name in names if name in parameters)
    return [Access(f"{prefix}:{'InvokeFunction' if operation == 'Invoke' else operation}", resource)]


def allows(statements, access):
    return {each["Effect"] for each in statements if _applies(each, access)} == {"Allow"}


def _applies(statement, access):
    assert statement.keys() <= {"Effect", "Action", "Resource", "NotResource", "Condition"}, statement
    return (
        _like(access.action, statement["Action"])
        and _like(access.resource, statement.get("Resource", "*"))
        and not _like(access.resource, statement.get("NotResource", []))
        and all(_holds(test, keys, access) for test, keys in statement.get("Condition", {}).items())
    )


def _holds(test, keys, access):
    wanted = {"ForAllValues:StringLike": True, "ForAllValues:StringNotLike": False}[test]
    assert list(keys) == ["dynamodb:LeadingKeys"], keys
    return access.partition is None or _like(access.partition, keys["dynamodb:LeadingKeys"]) == wanted


def _like(text, patterns):
    return any(fnmatchcase(text, each) for each in ([patterns] if isinstance(patterns, str) else patterns))


def _dynamodb(operation, parameters):
    def access(table, partition):
        return Access(f"dynamodb:{operation}", table_arn(table), partition and partition["S"])

    if operation == "TransactWriteItems":
        for part in parameters["TransactItems"]:
            ((verb, request),) = part.items()
            yield from _dynamodb(f"{verb}Item", request)
    elif operation == "BatchGetItem":
        for table, request in parameters["RequestItems"].items():
            yield from (access(table, key["pk"]) for key in request["Keys"])
    elif operation == "Query":
        yield access(parameters["TableName"], parameters["ExpressionAttributeValues"][":pk"])
    else:
        yield access(
            parameters["TableName"], (parameters.get("Key") or parameters.get("Item") or {}).get("pk")
        )


def _s3(operation, parameters):
    bucket = f"arn:aws:s3:::{parameters['Bucket']}"
    if operation == "ListObjectsV2":
        yield Access("s3:ListBucket", bucket)
    elif operation == "DeleteObjects":
        yield from (
            Access("s3:DeleteObject", f"{bucket}/{each['Key']}") for each in parameters["Delete"]["Objects"]
        )
    elif operation == "CopyObject":
        source = parameters["CopySource"]
        yield Access("s3:GetObject", f"arn:aws:s3:::{source['Bucket']}/{source['Key']}")
        yield Access("s3:PutObject", f"{bucket}/{parameters['Key']}")
    else:
        yield Access(f"s3:{_S3_ACTIONS[operation]}", f"{bucket}/{parameters['Key']}")
