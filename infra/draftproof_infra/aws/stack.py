"""One environment of draftproof."""

from aws_cdk import CfnOutput, Stack, Tags
from constructs import Construct

from draftproof_infra.aws.environments import Environment
from draftproof_infra.aws.functions import Functions
from draftproof_infra.aws.http_api import HttpApi
from draftproof_infra.aws.identity import identity_variables
from draftproof_infra.aws.storage import Storage


class DraftproofStack(Stack):
    """It names no account or region, so it is synthesized without credentials and goes where yours point."""

    def __init__(self, scope: Construct, config: Environment) -> None:
        super().__init__(scope, config.stack_name, termination_protection=config.keep_data)
        Tags.of(self).add("draftproof:environment", config.name)

        storage = Storage(self, "Storage", config=config)
        api = HttpApi(self, "Api", config=config)
        public_url = f"https://{config.studio.domain}" if config.studio else api.url
        identity = identity_variables(self, config, public_url) | {"DRAFTPROOF_PUBLIC_URL": public_url}
        functions = Functions(self, "Functions", config=config, storage=storage, identity=identity)
        api.serve(functions)

        CfnOutput(self, "Url", value=api.url)
        CfnOutput(self, "Table", value=storage.table.table_name)
        CfnOutput(self, "Bucket", value=storage.bucket.bucket_name)
        CfnOutput(self, "ProviderSecret", value=storage.arns.secret)
        CfnOutput(self, "Logs", value=functions.logs.log_group_name)
