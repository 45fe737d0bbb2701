import json
import shlex
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from swarm.config import Harness
from swarm.workers.agent import closing_object
from swarm.workers.contract import Call, Usage
from swarm.workers.harnesses import BUILT_IN, adapter, opencode
from swarm.workers.output import Lines
from swarm.workers.process import Handle
from tests.workers.support import alive, ask, stub

SAID = 'It hit no rate limit, and no 401.\n{"ok": true}'
STREAMS = {
    "claude": [
        {"type": "system", "subtype": "init", "session_id": "s1", "model": "m"},
        {
            "type": "assistant",
            "message": {
                "id": "a",
                "usage": {"input_tokens": 4},
                "content": [{"type": "tool_use", "name": "Bash", "input": {"command": "make it"}}],
            },
        },
        {
            "type": "result",
            "subtype": "success",
            "result": SAID,
            "total_cost_usd": 0.5,
            "usage": {"input_tokens": 4, "cache_read_input_tokens": 5, "output_tokens": 1},
        },
    ],
    "codex": [
        {"type": "thread.started", "thread_id": "s1"},
        {"type": "item.started", "item": {"type": "command_execution", "command": "make it"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": SAID}},
        {"type": "turn.completed", "usage": {"input_tokens": 9, "cached_input_tokens": 5, "output_tokens": 1}},
    ],
    "gemini": [
        {"type": "init", "session_id": "s1", "model": "m"},
        {"type": "tool_use", "tool_name": "run_shell_command", "parameters": {"command": "make it"}},
        {"type": "message", "role": "assistant", "content": SAID[:-4]},
        {"type": "message", "role": "assistant", "content": SAID[-4:]},
        {"type": "result", "status": "success", "stats": {"input_tokens": 9, "output_tokens": 1}},
    ],
    "opencode": [
        {"type": "step_start", "sessionID": "s1"},
        {"type": "tool_use", "part": {"tool": "bash", "state": {"input": {"command": "make it"}}}},
        {"type": "step_finish", "part": {"reason": "tool-calls", "tokens": {"input": 4, "cache": {"read": 5}}}},
        {"type": "text", "part": {"text": SAID}},
        {"type": "step_finish", "part": {"reason": "stop", "cost": 0.5, "tokens": {"output": 1}}},
    ],
}
INIT, TOOL, RESULT = STREAMS["claude"]
RETRY = {"type": "system", "subtype": "api_retry", "attempt": 1}
FAILURES = [
    ("claude", RETRY | {"error_status": 429}, "limit"),
    ("claude", RETRY | {"error_status": 401, "attempt": 2}, "unusable"),
    ("claude", RETRY | {"error_status": 529, "attempt": 4}, "limit"),
    ("claude", {"type": "assistant", "error": "billing_error"}, "unusable"),
    ("claude", RESULT | {"is_error": True, "api_error_status": 400}, "failed"),
    ("claude", RESULT | {"subtype": "error_max_turns"}, "failed"),
    ("claude", RESULT | {"subtype": "error_max_budget_usd"}, "stopped"),
    ("codex", {"type": "turn.failed", "error": {"message": "We are experiencing high demand"}}, "limit"),
    ("codex", {"type": "turn.failed", "error": {"message": "unexpected status 401 Unauthorized"}}, "unusable"),
    ("codex", {"type": "turn.failed", "error": {"message": "The context window is full"}}, "failed"),
    ("opencode", {"type": "error", "error": {"data": {"statusCode": 503, "message": "Busy"}}}, "limit"),
]


def prints(*events):
    return "".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}\n" for event in events)


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(adapter, "RESULT_GRACE", 0)


@pytest.mark.parametrize("harness", STREAMS)
def test_a_result_counts_although_the_harness_never_exits(place, log, harness, no_grace):
    progress = []
    result = ask(place, log, harness, stub(prints(*STREAMS[harness]) + "sleep 600"), progress.append)
    assert (result.ending, result.session, result.text, result.answer) == ("finished", "s1", SAID, {"ok": True})
    assert result.usage.tokens == progress[-1].usage.tokens == 10
    assert "make it" in log.read_text()
    assert '"type"' not in log.read_text()


@pytest.mark.parametrize("harness", STREAMS)
def test_exit_0_without_a_result_is_a_failure(place, log, harness):
    result = ask(place, log, harness, stub(prints(*STREAMS[harness][:-1])))
    assert (result.ending, result.session) == ("failed", "s1")


@pytest.mark.parametrize(("harness", "event", "ending"), FAILURES)
def test_failures_are_told_apart_without_waiting_for_the_exit(place, log, no_grace, harness, event, ending):
    result = ask(place, log, harness, stub(prints(STREAMS[harness][0], event) + "sleep 600"))
    assert result.ending == ending
    assert result.detail


def test_a_passing_server_error_is_left_to_the_harness(place, log):
    assert ask(place, log, "claude", stub(prints(INIT, RETRY | {"error_status": 500}, RESULT))).ending == "finished"


def test_a_limit_names_its_reset(place, log):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1234}}
    result = ask(place, log, "claude", stub(prints(INIT, limit, RESULT | {"is_error": True, "api_error_status": 429})))
    assert (result.ending, result.resets_at) == ("limit", 1234)


def test_opencodes_silent_wait_after_an_error_is_a_limit(place, log, monkeypatch):
    monkeypatch.setattr(opencode, "_RETRY_PATIENCE", 0)
    script = """echo 'message="stream error" small=false error.error="Later"' >&2; sleep 600"""
    assert ask(place, log, "opencode", stub(script)).ending == "limit"


def test_denied_tools_are_named(place, log):
    denied = RESULT | {"permission_denials": [{"tool_name": "Write", "tool_input": {"file_path": "a.py"}}]}
    assert ask(place, log, "claude", stub(prints(INIT, denied))).detail == "Denied: Write: a.py"


@pytest.mark.parametrize(
    ("script", "deadline", "ending", "detail"),
    [
        ("", "startup_timeout", "unusable", "did not start"),
        (prints(INIT), "idle_timeout", "timeout", "silent"),
        (f"while :; do {prints(INIT)} done;", "timeout", "timeout", "Timed out after"),
    ],
)
def test_the_three_deadlines(place, log, script, deadline, ending, detail):
    result = ask(place, log, "claude", stub(script + "sleep 600"), **{deadline: 0.2})
    assert result.ending == ending
    assert detail in result.detail


def test_progress_comes_while_it_runs_and_a_stop_keeps_the_session(place, log):
    handle = Handle()

    def on_progress(progress):
        if (progress.activity, progress.usage.tokens) == ("Bash: make it", 4):
            handle.stop()

    result = ask(place, log, "claude", stub(prints(INIT, TOOL, TOOL) + "sleep 600"), on_progress, handle)
    assert (result.ending, result.session, result.usage.tokens) == ("stopped", "s1", 4)


def test_an_error_in_the_dispatcher_still_ends_the_harness(place, log):
    with pytest.raises(ZeroDivisionError):
        ask(place, log, "mine", stub("echo $$ > pid; echo hello; exec sleep 600"), lambda _: 1 / 0)
    assert not alive(place.tree / "pid")


def test_running_totals_become_the_calls_own(place, log):
    costs = [
        ask(
            place, log, "claude", stub(prints(INIT | {"session_id": name}, RESULT | {"total_cost_usd": total}))
        ).usage.cost
        for name, total in [("s1", 1), ("s2", 2), ("s1", 5)]
    ]
    assert costs == [1, 2, 4]


def test_a_failed_resume_starts_afresh_but_failed_work_does_not(place, log):
    lost = f'case "$*" in *--resume*) exit 1;; esac; {prints(INIT, RESULT)}'
    assert ask(place, log, "claude", stub(lost), session="old").ending == "finished"
    assert ask(place, log, "claude", stub("echo >> calls\n" + prints(INIT, TOOL)), session="s1").ending == "failed"
    assert (place.tree / "calls").read_text() == "\n"


def test_a_rejected_flag_or_missing_program_needs_a_person(place, log):
    result = ask(place, log, "codex", stub("echo unexpected argument >&2; exit 2"))
    assert (result.ending, "unexpected argument" in result.detail) == ("unusable", True)
    result = ask(place, log, "mine", Harness(command=("no-such-agent",)))
    assert (result.ending, "no-such-agent" in result.detail) == ("unusable", True)


def test_instructions_are_not_read_through_a_link_out_of_the_tree(place, log, home):
    (home / "private").write_text("private words")
    (place.tree / "AGENTS.md").symlink_to(home / "private")
    ask(place, log, "claude", stub("cat > brief"))
    assert (place.tree / "brief").read_text() == "Build it."


@pytest.mark.parametrize(("status", "ending"), [(0, "finished"), (75, "limit"), (1, "failed"), (127, "failed")])
def test_a_command_speaks_by_its_exit_status(place, log, status, ending):
    result = ask(place, log, "mine", stub(f"sleep 0.05; exit {status}"), startup_timeout=0, idle_timeout=0)
    assert result.ending == ending


def test_a_command_takes_a_large_brief_and_answers_after_a_large_line(place, log):
    answer = {"verdict": "READY", "cost": 0.25, "tokens": 7, "model": "m"}
    script = r"head -c 5000000 /dev/zero | tr '\0' x; printf '\377\n'; cat > brief; " + prints(answer) + "echo bye >&2"
    result = ask(place, log, "mine", stub(script), brief="é" * 200_000)
    assert (result.answer, result.usage) == (answer, Usage("m", 7, 0.25))
    assert (place.tree / "brief").read_text() == "é" * 200_000
    assert ask(place, log, "mine", stub("true"), brief="é" * 200_000).ending == "finished"


def test_nothing_that_comes_back_holds_a_secret(place, log):
    progress = []
    script = prints({"note": 'pass"word'}) + "exit 1"
    result = ask(replace(place, secrets=('pass"word',)), log, "mine", stub(script), progress.append)
    assert result.answer == {"note": "[redacted]"}
    assert "word" not in f"{result} {progress} {log.read_text()}"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ('Use {braces}.\n```json\n{\n "a": {"b": "}{\\"c"}\n}\n```\n', {"a": {"b": '}{"c'}}),
        ('{"a": 1}\n{"a": 2}', {"a": 2}),
        ('{"a": 1} or so', None),
        ('[{"a": 1}]', None),
        ('{"a":' * 5000 + "}", None),
    ],
    ids=["fenced", "last", "not at the end", "list", "too deep"],
)
def test_the_answer_is_the_object_that_ends_the_message(text, answer):
    assert closing_object(text) == answer


fuzz = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=3,
)


def damaged(value):
    """Usually the value, but any part of it may be replaced."""
    if isinstance(value, dict):
        alike = st.fixed_dictionaries({key: damaged(inner) for key, inner in value.items()})
    else:
        alike = st.tuples(*map(damaged, value)).map(list) if isinstance(value, list) else st.just(value)
    return st.integers(0, 5).flatmap(lambda roll: anything if roll == 5 else alike)


@pytest.mark.parametrize("harness", STREAMS)
def test_no_stream_breaks_an_adapter(place, harness):
    known = STREAMS[harness] + [event for name, event, _ in FAILURES if name == harness]

    @fuzz
    @given(st.lists(st.one_of(*map(damaged, known)), max_size=5), st.text(), st.integers(-15, 255))
    def check(events, stderr, status):
        said = []
        reader = BUILT_IN[harness](Call(harness, Harness(), "", {}, 1, 1, 1), place, said.append)
        for event in events:
            reader.on_event(event)
        said.append(reader.on_stderr(stderr))
        reader.on_exit(status)
        assert all(isinstance(text, str) for text in (*said, reader.text, reader.detail, reader.session or ""))
        assert isinstance(reader.usage.tokens or 0, int)
        assert (reader.usage.tokens or 0) >= 0 and (reader.usage.cost or 0) >= 0

    check()


@fuzz
@given(st.lists(st.binary(max_size=6) | st.sampled_from([b"\n", b"\xc3", b"\xa9"])))
def test_lines_are_the_same_however_the_bytes_arrive(chunks):
    texts = []
    lines = Lines(texts.append)
    for chunk in chunks:
        lines.feed(chunk)
    assert all(text.endswith("\n") for text in texts)
    lines.close()
    assert "".join(texts) == b"".join(chunks).decode(errors="replace")


@fuzz
@given(st.text('{}"\\: a\n'), st.dictionaries(st.text(), st.text() | st.dictionaries(st.text(), st.integers())))
def test_an_answer_is_found_after_any_prose(prose, answer):
    assert closing_object(f"{prose}\n{json.dumps(answer, indent=1)}") == answer
