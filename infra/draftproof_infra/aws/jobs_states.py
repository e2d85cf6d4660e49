"""A pipeline in the States Language. Each state's input and output is one `Work`."""

from aws_cdk import Duration
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

from draftproof.jobs.pipeline import GIVE_UP, RETRY_SECONDS, JobLostError, Pipeline, Step

_PATH = sfn.JsonPath


class States(Construct):
    def __init__(
        self, scope: Construct, pipeline: Pipeline, *, function: lambda_.IFunction, bucket: s3.IBucket
    ) -> None:
        super().__init__(scope, f"{pipeline.kind}-states")
        self._function, self._bucket = function, bucket
        failed = sfn.Fail(self, "failed", error="JobFailed", cause="The functions' log has the cause.")
        give_up = self._task(GIVE_UP, GIVE_UP).next(failed)

        self.first: sfn.IChainable = sfn.Succeed(self, "done")
        for step in reversed(pipeline.steps):
            build = self._for_each_part if step.side_by_side else self._until_finished
            self.first = build(step, then=self.first, on_failure=give_up)

    def _task(self, name: str, step: str) -> tasks.LambdaInvoke:
        task = tasks.LambdaInvoke(
            self,
            name,
            lambda_function=self._function,
            payload=sfn.TaskInput.from_object({"step": step, "work": _PATH.entire_payload}),
            payload_response_only=True,
            retry_on_service_exceptions=False,
        )
        task.add_retry(errors=[JobLostError.__name__], max_attempts=0)
        # An account at its limit of concurrent functions is no fault of the job's, so this is patient.
        task.add_retry(
            errors=["Lambda.TooManyRequestsException"],
            max_attempts=20,
            interval=Duration.seconds(2),
            max_delay=Duration.minutes(2),
        )
        task.add_retry(
            max_attempts=len(RETRY_SECONDS),
            interval=Duration.seconds(RETRY_SECONDS[0]),
            backoff_rate=RETRY_SECONDS[1] / RETRY_SECONDS[0],
        )
        return task

    def _until_finished(self, step: Step, *, then: sfn.IChainable, on_failure: sfn.IChainable) -> sfn.Chain:
        task = self._task(step.name, step.name).add_catch(on_failure, result_path=_PATH.DISCARD)
        if not step.pauses:
            return task.next(then)
        pause = sfn.Wait(self, f"{step.name}-pause", time=sfn.WaitTime.seconds_path("$.wait")).next(task)
        more = sfn.Choice(self, f"{step.name}-has-more").when(sfn.Condition.is_numeric("$.wait"), pause)
        return task.next(more.otherwise(then))

    def _for_each_part(self, step: Step, *, then: sfn.IChainable, on_failure: sfn.IChainable) -> sfn.Choice:
        """A part that fails ends quietly, so that the others go on. The last step finds what is missing."""
        # The map gathers its parts' outputs, and that list has the same size limit as any payload.
        end = sfn.Pass(self, f"{step.name}-ended", result=sfn.Result.from_number(0))
        give_up = self._task(f"{step.name}-{GIVE_UP}", GIVE_UP).next(end)
        parts = sfn.DistributedMap(
            self,
            f"{step.name}-parts",
            item_reader=sfn.S3JsonItemReader(bucket=self._bucket, key=_PATH.string_at("$.parts")),
            item_selector={
                **{name: _PATH.string_at(f"$.{name}") for name in ("id", "site", "dryRun")},
                "part": _PATH.string_at("$$.Map.Item.Value"),
            },
            max_concurrency=step.side_by_side,
            map_execution_type=sfn.StateMachineType.STANDARD,
            result_path=_PATH.DISCARD,
        )
        parts.item_processor(self._until_finished(step, then=end, on_failure=give_up))
        parts.add_catch(on_failure, result_path=_PATH.DISCARD).next(then)
        any_parts = sfn.Choice(self, f"{step.name}-has-parts")
        return any_parts.when(sfn.Condition.is_string("$.parts"), parts).otherwise(then)
