"""The cost table of docs/deploy.md: `python -m tests.benchmarks.aws_cost`.

Requests, capacity units, bytes and state transitions are counted on the synthesized stack under moto.
How long a function runs on AWS cannot be, so SECONDS assumes it.
"""

import json
import logging
import math
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import boto3

import tests.conftest  # noqa: F401
from draftproof.access.sites import site_ids
from draftproof.clock import utc_now
from draftproof.storage.dynamodb import DynamoTable
from draftproof_functions.web.observability import Metric, logger
from tests.support.deployment import PROVIDER_KEY, deploy
from tests.support.jev import FakeJev
from tests.support.oidc import FakeIssuer
from tests.support.templates import ISSUER, PROVIDER, Templates, resources

SIZES = ((1, 1_000), (10, 30_000), (100, 1_000_000))
"""Sites, and items edited a month."""
SECONDS = {"reviews": 1.0, "other": 0.1, "purge step": 1.0}
LAMBDA_OWN_LOG_BYTES = 400
"""The START, END and REPORT lines of an invocation."""
ACCESS_LOG_BYTES, TRANSITION_LOG_BYTES = 300, 1000
SITE_TRANSITIONS = 5
"""Of each site's own execution within a purge, which moto leaves out of the history."""
HOURS, GB = 730, 2**30

PRICES = {
    "request": (1.00 + 0.20) / 1e6,
    "gb_second": 0.0000133334,
    "read": 0.125 / 1e6,
    "write": 0.625 / 1e6,
    "table_gb": 0.25 + 0.20,
    "log_gb": 0.50,
    "trace": 5.00 / 1e6,
    "transition": 0.025 / 1e3,
    "metric": 0.30,
    "alarm_metric": 0.10,
    "dashboard": 3.00,
    "key": 1.00,
    "secret": 0.40,
}


def size_of(item):
    return sum(len(name) + len(str(*value.values()).encode()) for name, value in item.items())


def units(operation, request, reply):
    """As DynamoDB bills: consistent reads by 4 KB, writes by 1 KB, and twice that in a transaction."""
    if operation == "batch_get_item":
        ((name, asked),) = request["RequestItems"].items()
        found = reply["Responses"].get(name, [])
        return {
            "read": sum(math.ceil(size_of(each) / 4096) for each in found) + len(asked["Keys"]) - len(found)
        }
    if operation == "query":
        return {"read": math.ceil(sum(map(size_of, reply["Items"])) / 4096) or 1}
    parts = [part for each in request.get("TransactItems", [{"": request}]) for part in each.values()]
    items = [part.get("Item") or reply.get("Attributes") or part["Key"] for part in parts]
    return {"write": sum(math.ceil(size_of(each) / 1024) for each in items) * min(len(items), 2)}


def measure(deployed, work):
    used, call = Counter(), DynamoTable._call

    def counted_call(table, operation, **request):
        reply = call(table, operation, **request)
        used.update(units(operation, request, reply))
        return reply

    def counted_invocation(name, _event, run):
        kind = "reviews" if name.endswith("reviews") else "purge step" if name.endswith("steps") else "other"
        used.update(request=1, gb_second=SECONDS[kind], log_bytes=LAMBDA_OWN_LOG_BYTES + ACCESS_LOG_BYTES)
        return run()

    def stored():
        items = boto3.client("dynamodb").get_paginator("scan").paginate(TableName=deployed.outputs["Table"])
        # DynamoDB adds 100 bytes an item for its index.
        return sum(size_of(each) + 100 for each in items.search("Items"))

    def counted_line(_handler, record):
        used.update(log_bytes=len(logger.registered_formatter.format(record)))

    before, deployed.lambdas.around = stored(), counted_invocation
    with (
        patch.object(DynamoTable, "_call", counted_call),
        patch.object(logging.StreamHandler, "emit", counted_line),
    ):
        used.update(work() or {})
    return used + Counter(stored_bytes=stored() - before)


def edit_one_item(editor):
    """What Studio sends for an item with one review and three verdicts."""
    assert editor.get("/ai/reviews/rollout", collection="posts").data
    assert editor.get("/ai/review-profiles", collection="posts").data
    draft = {"title": "Derby day", "body": "word " * 600}
    run = editor.review(itemId="item-1", snapshot=draft, idempotencyKey="studio-" + "0" * 40).data
    for question in run["answers"]:
        assert editor.feedback(run["id"], **{question: "accept"}).data
    assert editor.session(itemId="item-1", runId=run["id"], viewedQuestions=list(run["answers"])).data


def purge_once(deployed):
    client = boto3.client("stepfunctions")
    (machine,) = (arn for arn in deployed.lambdas.machines if arn.endswith("purge"))
    order = json.dumps({"dryRun": False})
    arn = client.start_execution(stateMachineArn=machine, name=str(uuid4()), input=order)["executionArn"]
    while (status := client.describe_execution(executionArn=arn)["status"]) == "RUNNING":
        time.sleep(0.1)
    assert status == "SUCCEEDED"
    history = client.get_paginator("get_execution_history").paginate(executionArn=arn).search("events[].type")
    # An execution's start and end are billed too.
    count = sum(each.endswith("StateEntered") for each in history) + 2
    count += SITE_TRANSITIONS * len(list(site_ids(deployed.services.table)))
    return {"transition": count, "log_bytes": count * TRANSITION_LOG_BYTES}


def cost(used):
    priced = dict(used) | {"log_gb": used["log_bytes"] / GB, "trace": used["request"]}
    return {name: amount * PRICES[name] for name, amount in priced.items() if name in PRICES}


def fixed_cost(template):
    alarms = resources(template, "CloudWatch::Alarm").values()
    watched = sum(sum("MetricStat" in part for part in each.get("Metrics", [])) or 1 for each in alarms)
    counts = {"metric": len(Metric), "alarm_metric": watched, "dashboard": 1, "secret": 1}
    counts["key"] = len(resources(template, "KMS::Key"))
    print("Fixed:", counts)
    return sum(count * PRICES[name] for name, count in counts.items())


def main():
    with tempfile.TemporaryDirectory() as folder, FakeJev() as jev, FakeIssuer() as issuer:
        template = Templates(Path(folder))["dev"]
        addresses = {ISSUER: issuer.url, PROVIDER: jev.url}
        with deploy(template, clock=utc_now, addresses=addresses, issuer=issuer) as deployed:
            deployed.set_provider_key(PROVIDER_KEY)
            admin, editor = deployed.user("admin-1", "admin"), deployed.user("editor-1", "editor")
            admin.add_profile()
            admin.set_mode("assisted")
            item = measure(deployed, lambda: edit_one_item(editor))
            one_site = measure(deployed, lambda: purge_once(deployed))
            deployed.store("second")
            each_site = measure(deployed, lambda: purge_once(deployed)) - one_site
    print("An item:", dict(item), "\nA purge of one site:", dict(one_site), "\nEach more:", dict(each_site))

    fixed, rows = fixed_cost(template), {}
    for sites, items in SIZES:
        each = {name: amount * items for name, amount in cost(Counter(item)).items()}
        purge = sum(cost(one_site).values()) + (sites - 1) * sum(cost(each_site).values())
        column = {
            "Keys, secret, metrics, alarms, dashboard": fixed,
            "Hourly purge": HOURS * purge,
            "API Gateway and Lambda": each["request"] + each["gb_second"],
            "DynamoDB requests": each["read"] + each["write"],
            "DynamoDB storage and recovery, six months": 6
            * items
            * item["stored_bytes"]
            / GB
            * PRICES["table_gb"],
            "Logs and traces": each["log_gb"] + each["trace"],
        }
        for name, amount in (column | {"**Total**": sum(column.values())}).items():
            rows.setdefault(name, []).append(f"{amount:.2f}")
    for name, amounts in rows.items():
        print(f"| {name} | {' | '.join(amounts)} |")


if __name__ == "__main__":
    main()
