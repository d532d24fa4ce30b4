"""The stack of these tests has every bundled tool pointed at a fake."""

import pytest

from tests.support.fake_services import fake_services
from tests.support.stack import Stack


@pytest.fixture(scope="module")
def fakes():
    with fake_services() as running:
        yield running


@pytest.fixture(scope="module")
def stack(request, tmp_path_factory, fakes, model_settings):
    workflows = request.module.WORKFLOWS
    with Stack(tmp_path_factory.mktemp("stack"), workflows, fakes.environment | model_settings) as running:
        yield running


@pytest.fixture(autouse=True)
def services(fakes):
    fakes.reset()
    return fakes
