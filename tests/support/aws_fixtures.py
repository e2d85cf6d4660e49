"""Fixtures for the stack on AWS."""

import os
import shutil

import pytest

from tests.support.oidc import FakeIssuer
from tests.support.templates import ISSUER, PROVIDER, Templates


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    if not shutil.which("node"):
        pytest.skip("The CDK needs Node.")
    # Parallel workers share the folder above their own.
    folder = tmp_path_factory.getbasetemp()
    return Templates(folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder)


@pytest.fixture
def deployed(templates, jev, clock):
    """The dev environment, with the provider's key set. A call that its policy refuses fails the test."""
    from tests.support.deployment import PROVIDER_KEY, deploy

    with FakeIssuer() as issuer:
        addresses = {ISSUER: issuer.url, PROVIDER: jev.url}
        with deploy(templates["dev"], clock=clock, addresses=addresses, issuer=issuer) as deployment:
            deployment.set_provider_key(PROVIDER_KEY)
            yield deployment
