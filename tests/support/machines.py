"""The state machines of a deployment under moto."""

import json
from types import SimpleNamespace
from uuid import uuid4

import boto3
from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl
from moto.stepfunctions.parser.asl.component.state.wait.wait_function.wait_function import WaitFunction

from draftproof.storage.s3 import S3Files
from tests.support.jobs import Jobs, until


class Machines:
    """Waits and retries take no time. `jobs` are those of an admin whose site has opted in."""

    def __init__(self, deployed, monkeypatch):
        self._deployed, self._client = deployed, boto3.client("stepfunctions")
        self._arns = {
            machine["name"].rpartition("-")[2]: machine["stateMachineArn"]
            for machine in self._client.list_state_machines()["stateMachines"]
        }
        deployed.services.files = S3Files(deployed.outputs["Bucket"])
        self.jobs = Jobs(deployed, deployed.user("admin-1", "admin"), self.settle)
        self.jobs.admin.set_mode("assisted")
        self._payloads = []
        self.around_steps(lambda _name, _event, run: run())
        monkeypatch.setattr(retrier_decl, "time", SimpleNamespace(sleep=lambda _: None))
        monkeypatch.setattr(WaitFunction, "_wait_interval", lambda _self, env, wait_seconds: None)

    def around_steps(self, around):
        def watched(name, event, run):
            if "step" not in event:
                return run()
            self._payloads.append(event)
            result = around(name, event, run)
            self._payloads.append(result)
            return result

        self._deployed.lambdas.around = watched

    def execute(self, kind, text):
        started = self._client.start_execution(
            stateMachineArn=self._arns[kind], name=str(uuid4()), input=text
        )
        self.settle()
        return self._client.describe_execution(executionArn=started["executionArn"])

    def settle(self, seconds=120):
        until(lambda: "RUNNING" not in self.statuses(), seconds)

    def statuses(self):
        return [execution["status"] for execution in self._executions()]

    def largest_payload(self):
        return max(len(json.dumps(payload)) for payload in self._payloads)

    def histories(self):
        """All that Step Functions has recorded, with what passed through the maps' own executions."""
        arns = (execution["executionArn"] for execution in self._executions())
        return str([self._payloads, *(self._client.get_execution_history(executionArn=arn) for arn in arns)])

    def _executions(self):
        listed = (self._client.list_executions(stateMachineArn=arn) for arn in self._arns.values())
        return [execution for page in listed for execution in page["executions"]]
