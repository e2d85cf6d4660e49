"""DynamoDB's HTTP replies to reads, made once from a SQLite store and then replayed from memory."""

import io
import json

from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse

from draftproof.storage.table import Key, Span

PAGE_BYTES = 2**20


class Replay:
    """Counts requests, the bytes sent back, and the bytes read, by which DynamoDB pages and charges."""

    def __init__(self, sqlite):
        self._sqlite = sqlite
        self._replies = {}
        self.reset()

    def reset(self):
        self.requests = self.bytes_sent = self.bytes_read = 0

    def attach(self, table):
        table.client.meta.events.register("before-send.dynamodb", self._respond)

    def reply_to(self, body):
        if body not in self._replies:
            request = json.loads(body)
            reply, read = self._batch(request) if "RequestItems" in request else self._query(request)
            self._replies[body] = json.dumps(reply).encode(), read
        data, read = self._replies[body]
        self.requests += 1
        self.bytes_sent += len(data)
        self.bytes_read += read
        return data

    def _respond(self, request, **_):
        raw = HTTPResponse(io.BytesIO(self.reply_to(request.body)), preload_content=False)
        return AWSResponse(request.url, 200, {}, raw)

    def _batch(self, request):
        ((name, asked),) = request["RequestItems"].items()
        found = self._sqlite.get([Key(key["pk"]["S"], key["sk"]["S"]) for key in asked["Keys"]])
        items = [{"pk": key.partition, "sk": key.sort, **item} for key, item in found.items()]
        return {"Responses": {name: [_wire(item, asked) for item in items]}}, sum(map(_size, items))

    def _query(self, request):
        partition, start, end = (
            request["ExpressionAttributeValues"][name]["S"] for name in (":pk", ":start", ":end")
        )
        after = request.get("ExclusiveStartKey", {}).get("sk", {}).get("S")
        items, read = [], 0
        while True:
            rows, after = self._sqlite.range(partition, Span(start, end), after=after)
            for sort, fields in rows:
                item = {"pk": partition, "sk": sort, **fields}
                items.append(_wire(item, request))
                if (read := read + _size(item)) >= PAGE_BYTES:
                    return {
                        "Items": items,
                        "LastEvaluatedKey": _wire({"pk": partition, "sk": sort}, {}),
                    }, read
            if after is None:
                return {"Items": items}, read


def _size(item):
    return sum(len(name) + len(str(value)) for name, value in item.items())


def _wire(item, request):
    names = ["body"] if "ProjectionExpression" in request else item
    return {name: {"S" if isinstance(item[name], str) else "N": str(item[name])} for name in names}
