import pytest

pytest.register_assert_rewrite("tests.kit")

from tests.kit import Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    made.close()
