"""The operators' tests share one stack, and each starts with an empty log."""

import pytest

from tests.support.stack import Stack
from tests.system.operators.shop import WORKFLOWS
from turnlog.store.tables import ID_COLUMNS


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), WORKFLOWS) as running:
        yield running


@pytest.fixture(autouse=True)
def empty_log(stack, model):
    stack.sql(f"TRUNCATE {', '.join(column.table.name for column in ID_COLUMNS)}")
