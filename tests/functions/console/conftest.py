import pytest

from tests.support.console import signed_in


@pytest.fixture
def console(service, admin):
    return signed_in(service, admin)
