import json
import shlex
import sys
from pathlib import Path

import pytest

from swarm.dispatcher.delivery import forge
from tests.kit import WRITE

slow = pytest.mark.slow
HALF = {"a": WRITE, "b": {"script": "exit 1", "depends_on": "a"}}


class Remote:
    """A bare repository that git takes for a forge's, with stubs for the forges' programs."""

    def __init__(self, project, stub, url="git@github.invalid:team/app.git"):
        self.project, self.folder, self.state = project, project.root / "remote.git", project.root / "requests.json"
        self.state.write_text("[]")
        project.env["GIT_ALLOW_PROTOCOL"] = "file"
        project.git("clone", "-q", "--bare", "--single-branch", ".", str(self.folder))
        project.git("remote", "add", "origin", url)
        project.git("config", f"url.{self.folder}.insteadOf", url)
        script = [sys.executable, "-S", Path(__file__).with_name("forge_stub.py"), self.state, self.folder]
        for program in ("gh", "glab"):
            stub(program, f'exec {shlex.join(map(str, script))} {program} "$@"')

    @property
    def requests(self):
        return json.loads(self.state.read_text())

    def git(self, *args):
        return self.project.git(*args, cwd=self.folder)


def finish(project):
    project.script("b", WRITE)
    project.swarm("retry", "b")
    project.swarm("run")


@pytest.mark.parametrize(
    ("url", "program", "address"),
    [
        ("git@github.invalid:team/app.git", "gh", "https://github.invalid/team/app"),
        ("https://me:dummy@gitlab.invalid:8443/a/b/app.git", "glab", "https://gitlab.invalid:8443/a/b/app"),
    ],
    ids=["gh", "glab"],
)
def test_a_request_is_opened_and_then_updated(project, stub, url, program, address):
    remote = Remote(project.create(), stub, url)
    project.swarm("run", project.plan(HALF), exits=1)
    from_a_fork = {"branch": project.branch, "fork": True, "repo": "", "body": "theirs"}
    remote.state.write_text(json.dumps([from_a_fork]))
    before = project.users_things()
    assert f"{address}/requests/2" in project.swarm("land", "--pr").stdout
    first = remote.requests[1]
    assert (first["program"], first["branch"], first["target"]) == (program, project.branch, "main")

    finish(project)
    assert "Updated" in project.swarm("land", "--pr").stdout
    theirs, ours = remote.requests
    assert theirs == from_a_fork
    assert first["body"] != ours["body"]
    assert ours["body"].strip() == project.swarm("summary").stdout.strip()
    assert remote.git("rev-parse", project.branch, "main") == project.git("rev-parse", project.branch, "main")
    assert project.users_things() == before
    assert "swarm land" in project.swarm("status").stdout


@slow
def test_a_colleagues_commit_is_never_pushed_over(project, stub):
    remote = Remote(project.create(), stub)
    project.swarm("run", project.plan(HALF), exits=1)
    project.swarm("land", "--pr")
    clone = project.root / "colleague"
    project.git("clone", "-q", "-b", project.branch, str(remote.folder), str(clone))
    (clone / "a.txt").write_text("reviewed")
    project.git("commit", "-qam", "Review", cwd=clone)
    project.git("push", "-q", cwd=clone)
    assert "Updated" in project.swarm("land", "--pr").stdout

    finish(project)
    said = project.swarm("land", "--pr", exits=1).stderr
    assert remote.git("rev-parse", project.branch) == project.git("rev-parse", "HEAD", cwd=clone)
    for advice in said.split("`")[1:6:2]:
        project.git(*advice.split()[1:])
    assert "Updated" in project.swarm("land", "--pr").stdout
    assert [remote.git("show", f"{project.branch}:{name}.txt") for name in "ab"] == ["reviewed", "3"]


@slow
@pytest.mark.parametrize("options", [[], ["--squash"]])
def test_signed_commits_are_added_to_and_a_merged_request_is_not_reopened(project, stub, sign, options):
    remote = Remote(project.create(), stub)
    project.write("mine.txt", "mine")
    project.commit("Not pushed")
    sign()
    project.swarm("run", project.plan(HALF), exits=1)
    assert "1 commit of yours" in project.swarm("land", "--pr", *options).stdout
    first = remote.git("rev-parse", project.branch)
    finish(project)
    project.swarm("land", "--pr", *options)
    second = remote.git("rev-parse", project.branch)
    assert project.git("log", "--format=%H %G?", f"main..{second}").split() == [second, "G", first, "G"]
    assert project.git("diff", second, project.branch) == ""

    remote.git("branch", "-M", project.branch, "main")
    remote.state.write_text("[]")
    assert "has it all" in project.swarm("land", "--pr").stdout
    assert (remote.requests, remote.git("branch", "--list", "swarm/*")) == ([], "")


@slow
def test_nothing_is_pushed_until_the_remote_and_the_program_are_in_order(project, stub):
    project.create().swarm("run", project.plan({"a": WRITE}))
    assert "no remote" in project.swarm("land", "--pr", exits=2).stderr
    remote = Remote(project, stub, "ssh://git@code.invalid:2222/team/app")
    assert "Add --pr" in project.swarm("land", "--remote", "origin", exits=2).stderr
    assert "Did you mean 'origin'?" in project.swarm("land", "--pr", "--remote", "orign", exits=2).stderr
    assert "--forge" in project.swarm("land", "--pr", exits=2).stderr
    stub("gh", "echo Please log in. >&2; exit 4")
    assert "Please log in." in project.swarm("land", "--pr", "--forge", "github", exits=1).stderr
    (project.root / "bin/gh").unlink()
    assert "needs gh" in project.swarm("land", "--pr", "--forge", "github", exits=2).stderr
    remote.git("branch", "-m", "main", "trunk")
    assert "git push origin main" in project.swarm("land", "--pr", exits=1).stderr
    remote.git("branch", "-m", "trunk", "main")
    project.write(".git/hooks/pre-push", "#!/bin/sh\necho Not today. >&2; exit 1\n")
    (project.repo / ".git/hooks/pre-push").chmod(0o755)
    assert "Not today." in project.swarm("land", "--pr", exits=1).stderr
    assert (remote.requests, remote.git("branch", "--list", "swarm/*")) == ([], "")
    (project.repo / ".git/hooks/pre-push").unlink()
    assert "https://code.invalid/team/app/requests/1" in project.swarm("land", "--pr").stdout


def test_a_long_body_is_cut_and_holds_no_command_for_gitlab(project, stub, monkeypatch):
    remote = Remote(project.create(), stub)
    remote.state.write_text(json.dumps([{"branch": "b"}]))
    monkeypatch.setenv("PATH", project.env["PATH"])
    forge.GitLab(project.repo, "").update(1, forge._fitted("Done.\n/merge\n" + "é" * 200_000))
    body = remote.requests[0]["body"]
    assert body.startswith("Done.\n /merge\n")
    assert len(body.encode()) < 65_536
    assert "Cut short" in body
