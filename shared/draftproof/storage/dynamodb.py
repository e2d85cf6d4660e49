"""The table on AWS."""

import random
import time
from collections.abc import Iterator, Sequence
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from draftproof.errors import UnavailableError
from draftproof.storage.table import (
    BODY,
    Bodies,
    Check,
    ConditionFailedError,
    Item,
    ItemTooLargeError,
    Key,
    Page,
    Put,
    Span,
    Update,
    Value,
)

_BATCH_GET_KEYS = 100
_ATTEMPTS = 6
_THROTTLES_IN_TRANSACTION = {"ThrottlingError", "ProvisionedThroughputExceeded"}
# The SDK retries throttles, but not a clash with a transaction, nor a throttle inside one.
_CLASHES = {"TransactionConflictException", "TransactionConflict", *_THROTTLES_IN_TRANSACTION}
_THROTTLES = {"ThrottlingException", "ProvisionedThroughputExceededException", *_THROTTLES_IN_TRANSACTION}
# A partition reads 12 MB and writes 1 MB a second. A report or a purge can go faster, so for those a
# throttle is the pace and not an outage.
_BULK_ITEMS = 20
_BULK_PATIENCE_SECONDS = 5
# Three attempts at these limits fit inside API Gateway's 30 s with time left to answer.
_CONFIG = Config(
    connect_timeout=1,
    read_timeout=2,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=16,
    parameter_validation=False,
)


class DynamoTable:
    readers = 8

    def __init__(self, name: str) -> None:
        self._name = name
        self.client = boto3.client("dynamodb", config=_CONFIG)

    def get(self, keys: Sequence[Key]) -> dict[Key, Item]:
        unique = [_key(key) for key in dict.fromkeys(keys)]
        return {
            Key(raw["pk"]["S"], raw["sk"]["S"]): _item(raw)
            for start in range(0, len(unique), _BATCH_GET_KEYS)
            for raw in self._batch_get(
                {"Keys": unique[start : start + _BATCH_GET_KEYS], "ConsistentRead": True}
            )
        }

    def write(self, puts: Sequence[Put]) -> None:
        actions = [self._action(put) for put in puts]
        if len(actions) == 1:
            ((name, request),) = actions[0].items()
            self._call(f"{name.lower()}_item", **request)
        elif actions:
            self._call("transact_write_items", bulk=len(actions) >= _BULK_ITEMS, TransactItems=actions)

    def update(self, key: Key, update: Update) -> Item:
        words = _Placeholders()
        clauses = {
            "SET": [f"{words.name(name)} = {words.value(value)}" for name, value in update.assign.items()],
            "ADD": [f"{words.name(name)} {words.value(amount)}" for name, amount in update.add.items()],
            "REMOVE": [words.name(name) for name in update.remove],
        }
        reply = self._call(
            "update_item",
            TableName=self._name,
            Key=_key(key),
            UpdateExpression=" ".join(
                f"{verb} {', '.join(parts)}" for verb, parts in clauses.items() if parts
            ),
            ReturnValues="ALL_NEW",
            **words.request(update.when),
        )
        return _item(reply["Attributes"])

    def range(
        self,
        partition: str,
        span: Span,
        *,
        after: str | None = None,
        limit: int | None = None,
        descending: bool = False,
    ) -> Page:
        found, cursor = self._query(partition, span, after, descending, {"Limit": limit} if limit else {})
        return Page([(raw["sk"]["S"], _item(raw)) for raw in found], cursor)

    def bodies(self, partition: str, span: Span, after: str | None) -> Bodies:
        projection = {"ProjectionExpression": "#body", "ExpressionAttributeNames": {"#body": BODY}}
        found, cursor = self._query(partition, span, after, False, projection)
        return Bodies([raw[BODY]["S"] for raw in found], cursor)

    def _query(
        self, partition: str, span: Span, after: str | None, descending: bool, options: dict[str, Any]
    ) -> tuple[list[Any], str | None]:
        # BETWEEN includes its end and a span does not, so the end steps back to the last text before it.
        start, end = span.start or "\0", f"{span.end[:-1]}{chr(ord(span.end[-1]) - 1)}{Span.end}"
        if after is not None:
            start, end = (start, min(end, after)) if descending else (max(start, after), end)
        if start > end:
            return [], None
        if after == (end if descending else start):
            options["ExclusiveStartKey"] = _key(Key(partition, after))
        reply = self._call(
            "query",
            bulk=options.get("Limit", _BULK_ITEMS) >= _BULK_ITEMS,
            TableName=self._name,
            KeyConditionExpression="pk = :pk AND sk BETWEEN :start AND :end",
            ExpressionAttributeValues={":pk": {"S": partition}, ":start": {"S": start}, ":end": {"S": end}},
            ConsistentRead=True,
            ScanIndexForward=not descending,
            **options,
        )
        return reply["Items"], reply.get("LastEvaluatedKey", {}).get("sk", {}).get("S")

    def _batch_get(self, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
        pending, fruitless = {self._name: request}, 0
        while pending:
            reply = self._call(
                "batch_get_item", bulk=len(request["Keys"]) >= _BULK_ITEMS, RequestItems=pending
            )
            found = reply["Responses"].get(self._name, [])
            yield from found
            if pending := reply.get("UnprocessedKeys", {}):
                fruitless = 0 if found else fruitless + 1
                _back_off(fruitless)

    def _action(self, put: Put) -> dict[str, Any]:
        request = {"TableName": self._name, **_Placeholders().request(put.when)}
        if put.item is None:
            return {"Delete": {**request, "Key": _key(put.key)}}
        fields = {name: _attribute(value) for name, value in put.item.items()}
        return {"Put": {**request, "Item": fields | _key(put.key)}}

    def _call(self, operation: str, *, bulk: bool = False, **request: Any) -> Any:
        attempt, patient_until = 0, time.monotonic() + _BULK_PATIENCE_SECONDS
        while True:
            try:
                return getattr(self.client, operation)(**request)
            except BotoCoreError as error:
                raise UnavailableError("The store cannot be reached.") from error
            except ClientError as error:
                throttled = any(reason.get("Code") in _THROTTLES for reason in _reasons(error))
                if bulk and throttled and time.monotonic() < patient_until:
                    time.sleep(random.uniform(0, 0.2))
                    continue
                _raise_unless_clash(error)
            attempt += 1
            _back_off(attempt)


def _reasons(error: ClientError) -> list[dict[str, Any]]:
    """A transaction has one for each of its parts."""
    response: Any = error.response
    return response.get("CancellationReasons") or [{**response["Error"], "Item": response.get("Item")}]


def _raise_unless_clash(error: ClientError) -> None:
    reasons = _reasons(error)
    for reason in reasons:
        if reason.get("Code", "").startswith("ConditionalCheckFailed"):
            raise ConditionFailedError(_item(reason["Item"]) if reason.get("Item") else None) from None
    if "exceeded the maximum allowed size" in f"{error} {[reason.get('Message') for reason in reasons]}":
        raise ItemTooLargeError from None
    if not any(reason.get("Code") in _CLASHES for reason in reasons):
        raise UnavailableError(
            f"The store refused the request ({error.response['Error']['Code']})."
        ) from error


def _back_off(attempt: int) -> None:
    if attempt >= _ATTEMPTS:
        raise UnavailableError("The store is too busy.")
    time.sleep(random.uniform(0, 0.01 * 2**attempt))


class _Placeholders:
    """Field names and values never enter an expression as text."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._values: dict[str, Any] = {}

    def name(self, field: str) -> str:
        return self._names.setdefault(field, f"#n{len(self._names)}")

    def value(self, value: Value) -> str:
        placeholder = f":v{len(self._values)}"
        self._values[placeholder] = _attribute(value)
        return placeholder

    def request(self, checks: Sequence[Check]) -> dict[str, Any]:
        parts = {
            "ConditionExpression": " AND ".join(map(self._condition, checks)),
            "ReturnValuesOnConditionCheckFailure": checks and "ALL_OLD",
            "ExpressionAttributeNames": {placeholder: field for field, placeholder in self._names.items()},
            "ExpressionAttributeValues": self._values,
        }
        return {name: part for name, part in parts.items() if part}

    def _condition(self, check: Check) -> str:
        name = self.name(check.field)
        if check.test == "absent":
            return f"attribute_not_exists({name})"
        if check.test == "equals":
            return f"{name} = {self.value(check.value)}"
        within = f"{name} <= {self.value(check.value)}"
        return within if int(check.value) < 0 else f"(attribute_not_exists({name}) OR {within})"


def _key(key: Key) -> dict[str, Any]:
    return {"pk": {"S": key.partition}, "sk": {"S": key.sort}}


def _attribute(value: Value) -> dict[str, str]:
    return {"S": value} if isinstance(value, str) else {"N": str(value)}


def _item(raw: dict[str, Any]) -> Item:
    return {
        name: value["S"] if "S" in value else int(value["N"])
        for name, value in raw.items()
        if name not in ("pk", "sk")
    }
