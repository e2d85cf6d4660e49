"""Fixtures for every folder of tests. `service` runs on each storage adapter in turn."""

import sys

import pytest

from draftproof.storage.dynamodb import DynamoTable
from draftproof_infra.local.data_folder import DataFolder
from draftproof_infra.local.wiring import local_services
from tests.support.jev import FakeJev
from tests.support.service import Clock, Service

sqlite_only = pytest.mark.parametrize("table", ["sqlite"], indirect=True)
"""For a test that the adapter cannot affect, or that is too large for moto."""


@pytest.fixture
def folder(tmp_path):
    return DataFolder(tmp_path / "data")


@pytest.fixture(scope="session")
def session_under_moto():
    """An SDK session from before moto was imported would not be intercepted."""
    import boto3
    import moto  # noqa: F401

    boto3.DEFAULT_SESSION = None


@pytest.fixture(params=["sqlite", "dynamodb"])
def table(request, folder):
    if request.param == "sqlite":
        yield folder.table
        return
    from tests.support.moto_fixes import create_table, mocked_aws

    request.getfixturevalue("session_under_moto")
    # Keeping the SDK's session between tests saves loading its service models each time.
    with mocked_aws({"core": {"reset_boto3_session": False, "service_whitelist": ["dynamodb"]}}):
        yield DynamoTable(create_table())


@pytest.fixture
def jev():
    with FakeJev() as server:
        yield server


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def service(folder, table, jev, clock):
    env = {"TYPESAFE_API_KEY": "dummy-provider-key", "TYPESAFE_BASE_URL": jev.url}
    return Service(local_services(folder, env, table=table, clock=clock), folder.issuer)


@pytest.fixture
def admin(service):
    return service.user("admin-1", "admin")


@pytest.fixture
def editor(service, admin):
    """An editor on a site in assisted mode, with the profile `house`."""
    admin.add_profile()
    admin.set_mode("assisted")
    return service.user("editor-1", "editor")


@pytest.fixture
def racing():
    """Threads switch often enough for a race to show."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)
