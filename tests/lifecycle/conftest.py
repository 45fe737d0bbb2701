import pytest

pytest.register_assert_rewrite("tests.lifecycle.flow")

from tests.lifecycle.flow import Flow  # noqa: E402


@pytest.fixture
def flow(tmp_path):
    made = Flow(tmp_path)
    yield made
    made.close()
