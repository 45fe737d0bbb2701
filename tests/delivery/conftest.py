import shutil

import pytest

TOOLS = ("git", "sh", "cat", "tr", "seq", "sleep", "mkdir", "dirname", "sed", "grep", "head", "rm", "ssh-keygen")


@pytest.fixture
def stub(project):
    """Narrows PATH to a few system tools, so that no real harness or forge program can be found, and adds stubs."""
    folder = project.root / "bin"
    folder.mkdir()
    for tool in TOOLS:
        if found := shutil.which(tool, path=project.env["PATH"]):
            (folder / tool).symlink_to(found)
    project.env["PATH"] = str(folder)

    def add(name, script):
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return add


@pytest.fixture
def sign(project):
    """Sets git to sign with a new ssh key, and to trust that key."""

    def turn_on():
        key = project.root / "key"
        assert project.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(key)).returncode == 0
        (project.root / "signers").write_text(f"test@example.invalid {key.with_suffix('.pub').read_text()}")
        settings = {"gpg.format": "ssh", "user.signingkey": key, "gpg.ssh.allowedSignersFile": project.root / "signers"}
        for name, value in (settings | {"commit.gpgsign": "true"}).items():
            project.git("config", name, str(value))
        return key

    return turn_on
