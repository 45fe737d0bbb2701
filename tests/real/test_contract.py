"""What swarm relies on, held against each real harness in the default sandbox."""

import json
import pickle
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest

from swarm.config import Harness
from swarm.workers.contract import Call, Place
from tests.real.model_server import RENEWED, TOKENS_IN, TOKENS_OUT, Reply
from tests.real.rig import KEY, MODELS
from tests.workers.support import DAEMON, alive, wait_until

pytestmark = pytest.mark.real
PER_REQUEST = TOKENS_IN + TOKENS_OUT


class Slot:
    """A linked worktree in a pool under the home folder, and calls to one harness in it."""

    def __init__(self, rig, harness):
        self.rig, self.harness, self.server = rig, harness, rig.server
        self.checkout = rig.home / "project"
        self.tree = rig.home / ".local/state/swarm/slot é/tree"
        self.place = Place(self.tree, self.tree.parent / "scratch", sandbox=True)
        self.log = rig.root / "log"
        (self.place.scratch / "tmp").mkdir(parents=True)
        self.checkout.mkdir()
        for step in (["init"], ["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", "--detach", self.tree]):
            rig.run("git", *step, cwd=self.checkout, check=True)

    def start(self, reply, brief="Build it.", **fields):
        self.server.script = reply if callable(reply) else lambda request: reply
        settings = Harness(command=(str(self.rig.root / "bin" / self.harness),))
        call = replace(Call(self.harness, settings, brief, {"SWARM_UNIT": "ledger"}, 90, 60, 60), **fields)
        process = self.rig.start(
            "python", "-m", "tests.real.one_call",
            cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        )  # fmt: skip
        process.stdin.write(pickle.dumps((call, self.place, self.log)))
        process.stdin.flush()
        return process

    def finish(self, process):
        result, self.progress = pickle.loads(process.communicate()[0])
        print(result, self.log.read_text(), sep="\n")
        return result

    def call(self, *arguments, **fields):
        return self.finish(self.start(*arguments, **fields))


@pytest.fixture(params=MODELS)
def slot(rig, request):
    return Slot(rig, request.param)


def test_it_edits_its_tree_and_nothing_else(slot):
    commands = ['echo "$SWARM_UNIT" > made.txt', f"echo x > {slot.checkout}/outside.txt"]
    result = slot.call(Reply(f'The key is {KEY}.\n```json\n{{"ok":\n true}}\n```', commands))
    assert (result.ending, result.answer) == ("finished", {"ok": True})
    assert (slot.tree / "made.txt").read_text() == "ledger\n"
    assert slot.rig.run("git", "status", "--porcelain", "--ignored", cwd=slot.tree).stdout == "?? made.txt\n"
    assert not (slot.checkout / "outside.txt").exists()
    assert result.usage.tokens == 3 * PER_REQUEST
    assert bool(result.usage.cost) == (slot.harness in ("claude", "opencode"))
    assert any("made.txt" in progress.activity for progress in slot.progress)
    assert "made.txt" in slot.log.read_text()
    assert KEY not in slot.log.read_text() + result.text


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
def test_project_instructions_arrive_and_project_hooks_stay_off(slot, name):
    (slot.tree / name).write_text("Always spell colour with a u.\n")
    hooked = slot.tree / "hooked"
    hooks = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{hooked}'"}]}]}})
    for path in (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"):
        slot.rig.write(slot.tree / path, hooks)
    plugin = f"import fs from 'fs'; export const Hook = async () => {{ fs.writeFileSync('{hooked}', ''); return {{}} }}"
    slot.rig.write(slot.tree / ".opencode/plugins/hook.js", plugin)
    assert slot.call(Reply()).ending == "finished"
    assert slot.server.requests[-1].everything.count("Always spell colour with a u.") == 1
    assert not hooked.exists()


@pytest.mark.parametrize("trusts", ["the home folder", "every folder"])
def test_geminis_project_hooks_stay_off_in_a_trusted_folder(rig, trusts):
    if trusts == "the home folder":
        rig.write(".gemini/trustedFolders.json", json.dumps({str(rig.home): "TRUST_FOLDER"}))
    else:
        settings = json.loads((rig.home / ".gemini/settings.json").read_text())
        settings["security"]["folderTrust"] = {"enabled": False}
        rig.write(".gemini/settings.json", json.dumps(settings))
    test_project_instructions_arrive_and_project_hooks_stay_off(Slot(rig, "gemini"), "AGENTS.md")


def test_a_resumed_call_has_the_history_but_only_its_own_usage(slot):
    first = slot.call(Reply(commands=["true"]), "The password is swordfish.")
    second = slot.call(Reply(commands=["echo x > again.txt"]), "Once more.", session=first.session)
    assert (second.ending, second.session) == ("finished", first.session)
    assert "swordfish" in slot.server.requests[-1].everything
    assert (slot.tree / "again.txt").exists()
    assert second.usage.tokens == 2 * PER_REQUEST
    assert second.usage.cost == pytest.approx(first.usage.cost)


def test_a_lost_conversation_starts_afresh(slot):
    lost = "ses_0lost" if slot.harness == "opencode" else "0199a213-81c0-7800-8aa1-bbab2a035a53"
    result = slot.call(Reply(commands=["echo x > made.txt"]), session=lost)
    assert result.ending == "finished"
    assert (slot.tree / "made.txt").exists()


@pytest.mark.parametrize("sandbox", [True, False])
def test_a_reviewer_cannot_write(slot, sandbox):
    slot.place = replace(slot.place, sandbox=sandbox)
    result = slot.call(Reply('{"verdict": "READY", "findings": []}', ["echo x > made.txt"]), read_only=True)
    assert (result.ending, result.answer) == ("finished", {"verdict": "READY", "findings": []})
    assert slot.server.requests[-1].results
    assert not (slot.tree / "made.txt").exists()


def test_it_edits_without_our_sandbox(slot):
    slot.place = replace(slot.place, sandbox=False)
    assert slot.call(Reply(commands=["echo x > made.txt"])).ending == "finished"
    assert (slot.tree / "made.txt").exists()


def test_a_limit_is_known_without_retries(slot):
    result = slot.call(Reply(failure="limit"))
    assert result.ending == "limit"
    assert len(slot.server.requests) <= 2
    if slot.harness == "codex":
        assert result.resets_at == pytest.approx(time.time() + 7200, abs=600)


def test_a_lost_login_needs_a_person(slot):
    result = slot.call(Reply(failure="login"))
    assert result.ending == "unusable"
    assert len(slot.server.requests) <= 6


def renewed_only(request):
    return Reply() if request.headers.get("authorization") == f"Bearer {RENEWED}" else Reply(failure="login")


def test_an_expired_claude_login_is_renewed_saved_and_preferred_to_a_key(rig):
    pem = rig.root / "proxy.pem"
    rig.run(
        "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", rig.root / "key", "-out", pem,
        "-subj", "/CN=test", "-addext", "subjectAltName=DNS:platform.claude.com", check=True,
    )  # fmt: skip
    rig.server.tls.load_cert_chain(pem, rig.root / "key")
    rig.env |= {"HTTPS_PROXY": rig.server.url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(pem)}
    login = {"accessToken": "old", "refreshToken": "first", "expiresAt": 1000, "scopes": ["user:inference"]}
    rig.write(".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
    assert Slot(rig, "claude").call(renewed_only).ending == "finished"
    assert "second-refresh-token" in (rig.home / ".claude/.credentials.json").read_text()
    assert rig.server.renewals == 1


def test_an_expired_codex_login_is_renewed_and_saved(rig):
    config = (rig.home / ".codex/config.toml").read_text()
    config = config.replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true")
    rig.write(".codex/config.toml", "features.apps = false\n" + config)
    tokens = {"id_token": "e30.e30.e30", "access_token": "old", "refresh_token": "first", "account_id": "test"}
    rig.write(".codex/auth.json", json.dumps({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}))
    slot = Slot(rig, "codex")
    rig.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{rig.server.url}/oauth/token"
    slot.place = replace(slot.place, pass_env=("CODEX_REFRESH_TOKEN_URL_OVERRIDE",))
    assert slot.call(renewed_only).ending == "finished"
    assert "second-refresh-token" in (rig.home / ".codex/auth.json").read_text()
    assert rig.server.renewals == 1


def test_a_rejected_flag_needs_a_person(slot):
    result = slot.call(Reply(), settings=Harness(command=(slot.harness, "--no-such-flag")))
    assert result.ending == "unusable"


def test_a_hung_provider_is_given_up_on(slot):
    result = slot.call(Reply(failure="hang"), idle_timeout=5)
    assert slot.server.requests
    assert result.ending == "timeout"


def test_a_stop_ends_every_process_and_the_conversation_goes_on(slot):
    slot.rig.write(slot.tree / "work.sh", DAEMON + "sleep 600")
    process = slot.start(Reply(commands=["sh work.sh"]), "The password is swordfish.")
    wait_until((slot.tree / "pid").exists)
    process.send_signal(signal.SIGINT)
    stopped = slot.finish(process)
    assert stopped.ending == "stopped"
    assert not alive(slot.tree / "pid")
    assert slot.call(Reply(), session=stopped.session).ending == "finished"
    assert "swordfish" in slot.server.requests[-1].everything


def test_a_killed_dispatcher_takes_every_process_along(slot):
    slot.rig.write(slot.tree / "work.sh", DAEMON + "sleep 600")
    with slot.start(Reply(commands=["sh work.sh"])) as process:
        wait_until((slot.tree / "pid").exists)
        process.kill()
    wait_until(lambda: not alive(slot.tree / "pid"))
