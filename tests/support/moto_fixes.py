"""Makes moto's DynamoDB atomic, as the real one is, and quick enough for a whole pilot."""

import copy
import threading
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import boto3
from moto import mock_aws
from moto.dynamodb import models
from moto.dynamodb.models.table import Table
from moto.dynamodb.responses import DynamoHandler


@contextmanager
def mocked_aws(config=None):
    lock = threading.RLock()
    call_action, transact, query = (
        DynamoHandler.call_action,
        models.DynamoDBBackend.transact_write_items,
        Table.query,
    )

    def one_at_a_time(self):
        with lock:
            return call_action(self)

    def snapshot(table, _memo):
        # moto copies each table whole to undo a transaction. Puts and deletes never change an item in place.
        twin = copy.copy(table)
        twin.items = copy.copy(table.items)
        twin.items.update({key: dict(partition) for key, partition in table.items.items()})
        return twin

    def cheap_transaction(self, *args, **kwargs):
        with patch.object(Table, "__deepcopy__", snapshot, create=True):
            return transact(self, *args, **kwargs)

    def query_one_partition(self, hash_key, *args, **kwargs):
        with patch.object(self, "all_items", lambda: iter(list(self.items.get(hash_key, {}).values()))):
            return query(self, hash_key, *args, **kwargs)

    with ExitStack() as stack:
        stack.enter_context(patch.object(DynamoHandler, "call_action", one_at_a_time))
        stack.enter_context(patch.object(models.DynamoDBBackend, "transact_write_items", cheap_transaction))
        stack.enter_context(patch.object(Table, "query", query_one_partition))
        stack.enter_context(mock_aws(config=config))
        yield


def create_table(name="draftproof"):
    boto3.client("dynamodb").create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in ("pk", "sk")],
        BillingMode="PAY_PER_REQUEST",
    )
    return name
