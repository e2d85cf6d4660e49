"""The HTTP API: each route of the route table, its function and its throttle."""

import json
from collections.abc import Iterator

from aws_cdk import Duration
from aws_cdk import aws_apigatewayv2 as apigw
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from draftproof_functions.routes import apis
from draftproof_functions.web.api import API_PREFIX
from draftproof_infra.aws.environments import Environment
from draftproof_infra.aws.findings import acknowledge
from draftproof_infra.aws.functions import Functions, log_group
from draftproof_infra.aws.grants import needs_of

KILL_SWITCHES = {
    f"POST {API_PREFIX}/ai/kill-switch": "kill-switch",
    f"POST {API_PREFIX}/settings": "save-setting",
}
"""Studio turns reviews off with the second. Each has a function to itself, which no other route can keep busy."""

_EDITORS_HANDLERS = {"rollout", "profiles", "reviews", "feedback", "sessions", "decisions"}
# A $default route would also take browsers' preflight requests, which API Gateway should answer itself.
_NO_ROUTE = [f"{method} /{{proxy+}}" for method in ("GET", "POST", "PUT", "PATCH", "DELETE")]
_ACCESS_LOG = {
    "gateway_request_id": "$context.requestId",
    "time": "$context.requestTime",
    "route": "$context.routeKey",
    "status": "$context.status",
    "ms": "$context.responseLatency",
    "bytes": "$context.responseLength",
    "lambda_request_id": "$context.integration.requestId",
    "gateway_error": "$context.error.responseType",
}
"""No path or query, as either can hold a user's words."""


class HttpApi(Construct):
    def __init__(self, scope: Construct, name: str, *, config: Environment) -> None:
        super().__init__(scope, name)
        self._config = config
        self.gateway = apigw.HttpApi(
            self,
            "Gateway",
            api_name=config.stack_name,
            create_default_stage=False,
            cors_preflight=_cors(config),
        )
        self.url = self.gateway.api_endpoint

    def serve(self, functions: Functions) -> dict[str, str]:
        """Add the handlers and their routes. Returns the handler that each new function runs."""
        config = self._config
        integrations: dict[str, HttpLambdaIntegration] = {}
        handlers, routes, throttles = {}, [], {}
        for handler, route_key in _route_keys():
            name = KILL_SWITCHES.get(route_key, handler)
            if name not in integrations:
                function = functions.add(
                    name,
                    f"draftproof_functions.{handler}.handler",
                    needs_of(handler, behind_lumibase=bool(config.lumibase_url)),
                    reserved=(config.kill_switch_concurrency or None) if route_key in KILL_SWITCHES else None,
                )
                integrations[name] = HttpLambdaIntegration(name, function, scope_permission_to_route=False)
                handlers[name] = handler
            method, path = route_key.split(" ")
            routes += self.gateway.add_routes(
                path=path, methods=[apigw.HttpMethod[method]], integration=integrations[name]
            )
            throttle = config.editor_throttle if handler in _EDITORS_HANDLERS else config.other_throttle
            throttles[route_key] = {
                "ThrottlingRateLimit": throttle.per_second,
                "ThrottlingBurstLimit": throttle.burst,
            }

        stage = apigw.CfnStage(
            self,
            "Stage",
            api_id=self.gateway.api_id,
            stage_name="$default",
            auto_deploy=True,
            route_settings=throttles,
            access_log_settings=apigw.CfnStage.AccessLogSettingsProperty(
                destination_arn=log_group(self, "AccessLogs", config).log_group_arn,
                format=json.dumps(_ACCESS_LOG),
            ),
        )
        # API Gateway refuses settings for a route that does not exist yet.
        stage.node.add_dependency(*routes)
        acknowledge(
            self, "APIG4", "The handlers check every credential: API keys and CMS tokens as well as JWTs."
        )
        return handlers


def _route_keys() -> Iterator[tuple[str, str]]:
    for api in apis():
        for key in dict.fromkeys(f"{each.method} {each.template.rstrip('/') or '/'}" for each in api.routes):
            yield api.name, key
    for key in _NO_ROUTE:
        yield "meta", key


def _cors(config: Environment) -> apigw.CorsPreflightOptions | None:
    if not config.cors_origins:
        return None
    return apigw.CorsPreflightOptions(
        allow_origins=list(config.cors_origins),
        allow_methods=[
            apigw.CorsHttpMethod[name] for name in sorted({key.split()[0] for _, key in _route_keys()})
        ],
        allow_headers=[
            "Authorization",
            "Content-Type",
            "Idempotency-Key",
            "If-Match",
            "X-Lumi-Site",
            "X-Request-Id",
        ],
        expose_headers=["ETag", "Retry-After", "X-Request-Id"],
        max_age=Duration.hours(1),
    )
