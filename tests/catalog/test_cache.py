import os
import subprocess
import sys

import pytest
from platformdirs import user_cache_path


def test_an_edit_is_seen_though_size_and_time_are_the_same(project):
    path = project.define("stages/extra", "phase: inception", "One")
    before = path.stat()
    assert project.graph().stages["extra"].body == "One"
    project.define("stages/extra", "phase: inception", "Two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.graph().stages["extra"].body == "Two"
    path.unlink()
    assert "extra" not in project.graph().stages


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: b"\xff" + data[:99], lambda data: data.replace(b"Deploy", b"Defeat")]
)
def test_a_damaged_cache_is_ignored(project, damage):
    graph = project.graph()
    (entry,) = (user_cache_path("swarm") / "graphs").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert project.graph() == graph


def test_a_cache_that_cannot_be_written_is_harmless(project):
    user_cache_path("swarm").parent.mkdir(parents=True)
    user_cache_path("swarm").write_text("in the way")
    assert "feature" in project.graph().scopes


def test_a_cached_graph_and_the_rules_need_no_parser(project):
    stages = len(project.graph().stages)
    script = """
import sys, pathlib
from swarm.catalog import knowledge, load_graph, rules
rules.load_rules(pathlib.Path(), "inception")
print(len(load_graph(pathlib.Path()).stages), *{"yaml", "frontmatter", "pathspec"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [str(stages)]
