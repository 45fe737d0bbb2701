import pytest

from swarm.errors import BadInput
from swarm.plans import looks_like_path, read_plan


@pytest.mark.parametrize(
    "argument",
    [
        *("plan.yml", "plan.yamll", "plans/x", "my plan.yaml", "./plan", "ledger", "-", "", "my plans/x"),
        *("my big new plan.ymal", "my plan.yaml.bak", "~/My Plans/next", "実装計画の一覧.yaml", "plans/実装計画の一覧"),
        "docs/plan for the ledger.md",
    ],
)
def test_paths(write, argument):
    assert looks_like_path(argument)


@pytest.mark.parametrize(
    "argument",
    [
        *("Fix the bug in app/core.py", "Update README.md", "Describe the new flags in README.md", "Add dark mode"),
        *("ログイン画面を追加する", "README.mdを更新してください", "app/core.pyのバグを直す", "Fix app/core.py"),
        "/api/users returns 500 for an empty body",
        pytest.param("Add a ledger. " * 5000, id="long"),
    ],
)
def test_intents(write, argument):
    write("README.md")
    write("app/core.py")
    assert not looks_like_path(argument)


@pytest.mark.parametrize("typed", ["update login.yml", "update login", "update login yaml"])
def test_a_near_file_settles_it(write, typed):
    assert not looks_like_path(typed)
    write("update login.yaml")
    assert looks_like_path(typed)


@pytest.mark.parametrize("typed", ["plans/plan.yml", "plnas/plan.yaml", "plans/plan", "plans/PLAN.yaml", "plans"])
def test_a_wrong_path_suggests_the_nearest_file(write, typed):
    write("plans/plan.yaml", "units: []")
    with pytest.raises(BadInput, match=r"Did you mean 'plans/plan\.yaml'"):
        read_plan(typed)
