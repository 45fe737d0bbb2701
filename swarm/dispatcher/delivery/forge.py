"""`swarm land --pr`: pushes the run's branch, never by force, and opens or updates a request through gh or glab."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from swarm.dispatcher.delivery import merge
from swarm.dispatcher.delivery.combining import combine, holds_changes
from swarm.dispatcher.session import Session
from swarm.errors import BadInput, SwarmError, unknown
from swarm.git import Git, GitError
from swarm.text import counted, one_line, tail

LARGEST_BODY = 60_000  # bytes: under GitHub's limit for a body, and Linux's for an argument
DEADLINE = 120
# Any login in the URL is left out, and so is the port of one for ssh.
_REMOTE_URLS = (
    r"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[^/]+)/(?P<path>.+)",
    r"(?:ssh|git)://(?:[^/]*@)?(?P<host>[\w-]+\.[\w.-]+)(?::\d+)?/(?P<path>.+)",
    r"(?:[^/:]*@)?(?P<host>[\w-]+\.[\w.-]+):/?(?P<path>.+)",
)


@dataclass(frozen=True)
class Forge:
    program: ClassVar[str]
    noun: ClassVar[str]
    project_form: ClassVar[str]
    checkout: Path
    project: str  # as its --repo takes it; empty leaves the program to work it out from the remotes

    def find(self, branch: str) -> tuple[int, str] | None:
        """The number and address of the branch's open request."""
        raise NotImplementedError

    def create(self, branch: str, target: str, title: str, body: str) -> str:
        """What the program printed, which ends with the address."""
        raise NotImplementedError

    def update(self, number: int, body: str) -> None:
        raise NotImplementedError

    def call(self, *args: str, stdin: str = "") -> str:
        argv = [self.program, *args]
        if self.project:
            argv.append(f"--repo={self.project}")
        hint = f"`{self.program} auth status` shows whether you are logged in. `swarm land --pr` is safe to repeat."
        try:
            done = subprocess.run(argv, cwd=self.checkout, input=stdin.encode(), capture_output=True, timeout=DEADLINE)
        except subprocess.TimeoutExpired:
            raise SwarmError(f"`{' '.join(argv[:3])}` did not finish within {DEADLINE} seconds.", hint) from None
        if done.returncode:
            cause = tail(done.stderr.decode(errors="replace").strip(), 2000)
            raise SwarmError(f"`{' '.join(argv[:3])}` failed: {cause}", hint)
        return done.stdout.decode(errors="replace")

    def listed(self, *args: str) -> Any:
        printed = self.call(*args)
        try:
            return json.loads(printed) or []
        except ValueError:
            raise SwarmError(f"{self.program} printed no JSON: {one_line(printed)}", "Upgrade it.") from None


class GitHub(Forge):
    program, noun, project_form = "gh", "pull request", "{host}/{path}"

    def find(self, branch: str) -> tuple[int, str] | None:
        found = self.listed("pr", "list", f"--head={branch}", "--state=open", "--json=number,url,isCrossRepository")
        return next(((one["number"], one["url"]) for one in found if not one["isCrossRepository"]), None)

    def create(self, branch: str, target: str, title: str, body: str) -> str:
        options = (f"--head={branch}", f"--base={target}", f"--title={title}", "--body-file=-")
        return self.call("pr", "create", *options, stdin=body)

    def update(self, number: int, body: str) -> None:
        self.call("pr", "edit", str(number), "--body-file=-", stdin=body)


class GitLab(Forge):
    program, noun, project_form = "glab", "merge request", "{scheme}://{host}/{path}"

    def find(self, branch: str) -> tuple[int, str] | None:
        found = self.listed("mr", "list", f"--source-branch={branch}", "--output=json")
        ours = (one for one in found if one["source_project_id"] == one["target_project_id"])
        return next(((one["iid"], one["web_url"]) for one in ours), None)

    def create(self, branch: str, target: str, title: str, body: str) -> str:
        options = (f"--source-branch={branch}", f"--target-branch={target}", f"--title={title}")
        head = [f"--head={self.project}"] if self.project else []
        return self.call("mr", "create", *options, *head, self._description(body), "--yes")

    def update(self, number: int, body: str) -> None:
        self.call("mr", "update", str(number), self._description(body), "--yes")

    @staticmethod
    def _description(body: str) -> str:
        """GitLab obeys a line such as `/merge`."""
        return "--description=" + re.sub(r"^/", " /", body, flags=re.MULTILINE)


FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab}


def propose(session: Session, body: str, *, remote: str | None, kind: str | None, squash: bool) -> str:
    """Says what it did. The run does not count as merged."""
    run, repo, git = session.run, session.repo, session.repo.git
    if not merge.has_result(session):
        return f"Nothing on {run.branch} is left to propose."
    target, title = merge.target_of(session), merge.title_of(session)
    remote = _remote(git, remote, target)
    forge = _forge(git, remote, kind)
    theirs = _fetch(git, remote, [target, run.branch])
    if target not in theirs:
        raise SwarmError(f"{remote} has no branch {target} to merge into.", f"First: `git push {remote} {target}`.")
    if not git.optional("merge-base", theirs[target], run.tip):
        raise SwarmError(f"{remote}/{target} and {run.branch} share no history.", "Use `swarm land`, then push.")
    request = forge.find(run.branch)
    if not request and holds_changes(git, theirs[target], run.tip):
        return f"Nothing on {run.branch} is left to propose: {remote}/{target} has it all."
    head = theirs.get(run.branch, run.base)
    delivery = combine(repo, run, head, f"{remote}/{run.branch}", squash=squash, title=title)
    if delivery.moved:  # checking the merge would run code that the user may never have seen
        raise SwarmError(
            f"{remote}/{run.branch} has changes that swarm did not push, so nothing was pushed.",
            f"Merge by hand: `git switch --detach {head[:10]}`, `git merge {run.branch}`, "
            f"`git push {remote} HEAD:{run.branch}`. Then `swarm land --pr`.",
        )
    lines = []
    if delivery.commits:
        merge.verify(session, delivery)
        _push(git, remote, delivery.result, run.branch)
        how = ", squashed" if squash else ""
        lines.append(f"Pushed {counted(delivery.commits, 'commit')} to {remote}/{run.branch}{how}.")
    if unpushed := int(git("rev-list", "--count", f"{theirs[target]}..{run.base}")):
        lines.append(f"It also holds {counted(unpushed, 'commit')} of yours that {remote}/{target} lacks.")
    if request:
        forge.update(request[0], _fitted(body))
        return "\n".join((*lines, f"Updated the {forge.noun}: {request[1]}"))
    addresses = re.findall(r"https?://\S+", forge.create(run.branch, target, title, _fitted(body)))
    return "\n".join((*lines, f"Opened a {forge.noun}: {addresses[-1] if addresses else run.branch}"))


def _remote(git: Git, named: str | None, target: str) -> str:
    remotes = git("remote").split()
    if not remotes:
        raise BadInput("This repository has no remote to push to.", "Add one with `git remote add origin URL`.")
    if named and named not in remotes:
        raise unknown("remote", named, remotes)
    if len(remotes) == 1:
        return remotes[0]
    usual = (named, git.optional("config", f"branch.{target}.remote"), "origin")
    if chosen := next((name for name in usual if name in remotes), None):
        return chosen
    raise BadInput(f"There are several remotes: {', '.join(remotes)}.", "Choose one with --remote.")


def _forge(git: Git, remote: str, kind: str | None) -> Forge:
    urls = (git("remote", "get-url", "--", remote), git.optional("config", f"remote.{remote}.url"))
    parts = next((match.groupdict() for url in urls for form in _REMOTE_URLS if (match := re.fullmatch(form, url))), {})
    host, path = parts.get("host", ""), parts.get("path", "").rstrip("/").removesuffix(".git")
    installed = [name for name, forge in FORGES.items() if shutil.which(forge.program)]
    named_by_host = [name for name in FORGES if name in host.lower()]
    kinds = [kind] if kind else named_by_host or installed
    if len(kinds) != 1:
        hint = "Pass --forge github or --forge gitlab." if installed else "Install gh or glab, and log in."
        raise BadInput(f"It is unclear whether {remote} is on GitHub or GitLab.", hint)
    forge = FORGES[kinds[0]]
    if kinds[0] not in installed:
        hint = f"Install it, then run `{forge.program} auth login`."
        raise BadInput(f"A {forge.noun} needs {forge.program}, which is not on PATH.", hint)
    return forge(git.cwd, host and forge.project_form.format(scheme=parts.get("scheme", "https"), host=host, path=path))


def _fetch(git: Git, remote: str, branches: list[str]) -> dict[str, str]:
    """Where the remote has each of the branches that it has."""
    git, refs = git.as_user(), {f"refs/heads/{name}": name for name in branches}
    listed = (line.split() for line in git("ls-remote", "--", remote, *refs).splitlines())
    found = {ref: commit for commit, ref in listed if ref in refs}
    if missing := [ref for ref, commit in found.items() if not git.commit_of(commit)]:
        git("fetch", "-q", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--", remote, *missing)
    return {refs[ref]: commit for ref, commit in found.items()}


def _push(git: Git, remote: str, commit: str, branch: str) -> None:
    try:
        git.as_user()("push", "--no-follow-tags", "--", remote, f"{commit}:refs/heads/{branch}")
    except GitError as error:
        raise SwarmError(error.message, "Once that is mended, run `swarm land --pr` again.") from None


def _fitted(body: str) -> str:
    data = body.encode(errors="replace")
    cut = "\n\n(Cut short: `swarm summary` prints it all.)" if len(data) > LARGEST_BODY else ""
    return data[:LARGEST_BODY].decode(errors="ignore") + cut
