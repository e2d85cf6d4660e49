"""One environment of draftproof."""

from aws_cdk import CfnOutput, Stack, Tags
from constructs import Construct

from draftproof_infra.aws.environments import Environment
from draftproof_infra.aws.functions import Functions
from draftproof_infra.aws.http_api import HttpApi
from draftproof_infra.aws.identity import identity_variables
from draftproof_infra.aws.jobs import Jobs
from draftproof_infra.aws.monitoring import Monitoring
from draftproof_infra.aws.storage import Storage
from draftproof_infra.aws.studio_origin import StudioOrigin


class DraftproofStack(Stack):
    """It names no account or region, so it is synthesized without credentials and goes where yours point."""

    def __init__(self, scope: Construct, config: Environment) -> None:
        super().__init__(scope, config.stack_name, termination_protection=config.keep_data)
        Tags.of(self).add("draftproof:environment", config.name)

        api = HttpApi(self, "Api", config=config)
        public_url = f"https://{config.studio.domain}" if config.studio else api.url
        storage = Storage(self, "Storage", config=config, public_url=public_url)
        identity = identity_variables(self, config, public_url) | {"DRAFTPROOF_PUBLIC_URL": public_url}
        functions = Functions(self, "Functions", config=config, storage=storage, identity=identity)
        api.serve(functions)
        jobs = Jobs(self, "Jobs", functions=functions, storage=storage, config=config)
        for function in api.job_starters:
            jobs.allow_control(function)
        if config.studio and config.lumibase_url:
            StudioOrigin(self, "Studio", studio=config.studio, cms_url=config.lumibase_url, api_url=api.url)
        Monitoring(
            self,
            "Monitoring",
            config=config,
            gateway=api.gateway,
            functions=functions,
            kill_switches=api.kill_switches,
            table=storage.table,
            machines=jobs.machines,
        )

        CfnOutput(self, "Url", value=api.url)
        CfnOutput(self, "Table", value=storage.table.table_name)
        CfnOutput(self, "Bucket", value=storage.bucket.bucket_name)
        CfnOutput(self, "ProviderSecret", value=storage.arns.secret)
        CfnOutput(self, "Logs", value=functions.logs.log_group_name)
