"""`swarm install`: the conductor's skill and Stop hook, added to a checkout so that they can be taken out exactly."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import click

from swarm.cli.common import result
from swarm.dispatcher.session import PROGRAM
from swarm.errors import BadInput
from swarm.files import write_whole
from swarm.git import Repo
from swarm.inputs import read_text

SKILLS = (".agents/skills/swarm/SKILL.md", ".claude/skills/swarm/SKILL.md")
HOOKS = {".claude/settings.json": "Stop", ".codex/hooks.json": "Stop", ".gemini/settings.json": "AfterAgent"}
# A harness reads exit status 2 as "keep going", so a missing or broken swarm must not give it.
_CALL = " hook || true"
_OUR_HOOK = re.compile(rf"(.*\bswarm'?){re.escape(_CALL)}")
_ELSEWHERE = "\n`swarm` is not on PATH here. Wherever you are told to run it, run `{}` in its place.\n"


@dataclass
class Receipt:
    """What `install` did in this checkout. Texts are exact: with their byte-order marks and line endings."""

    before: dict[str, str | None] = field(default_factory=dict)  # None for a file that it created
    after: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)


@click.command()
@click.option("--remove", is_flag=True, help="Take them out again.")
def install(remove: bool) -> None:
    """Add the skill and the Stop hook with which your agent chat conducts a run.

    They go into this checkout, for Claude Code, Codex, Gemini CLI and OpenCode. Nothing is overwritten.
    """
    repo = Repo.find(Path.cwd())
    root, kept = repo.checkout, repo.git_dir / "swarm/install/receipt.json"
    receipt = Receipt(**json.loads(kept.read_bytes())) if kept.exists() else Receipt()
    for name in (*SKILLS, *HOOKS):
        if not (root / name).resolve().is_relative_to(root):
            raise BadInput(f"{name} leads out of the checkout through a link.", "Nothing was changed. Remove the link.")
    # Every file is read before any is written, so that a refusal changes nothing.
    wanted = {name: _skill(root / name, receipt.after.get(name), remove) for name in SKILLS}
    wanted |= {name: _settings(root, name, receipt, remove) for name in HOOKS}
    changes = {name: text for name, text in wanted.items() if text != _exact(root / name)}
    if not remove:
        _note_down(root, changes, receipt)
        kept.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # settings may hold keys
        write_whole(kept, json.dumps(asdict(receipt)).encode())
    for name, text in changes.items():
        _put((root / name).resolve(), text)
    if remove:
        for folder in sorted(receipt.folders, reverse=True):
            with suppress(OSError):
                (root / folder).rmdir()
        kept.unlink(missing_ok=True)
    result("\n".join(_outcome(wanted, changes, remove)))


def program() -> str:
    """How a shell in any folder calls this swarm."""
    script = Path(sys.argv[0]).absolute()
    if script.name != "swarm":
        return shlex.join(PROGRAM)
    found = shutil.which("swarm")
    return "swarm" if found and Path(found).resolve() == script.resolve() else shlex.quote(str(script))


def hooked_programs(root: Path, name: str) -> list[str]:
    """The swarm that each of our hooks in a settings file calls."""
    groups = _read(root / name, HOOKS[name]).get("hooks", {}).get(HOOKS[name], [])
    return [called for group in groups for hook in group.get("hooks", []) if (called := _program_of(hook))]


def _program_of(hook: dict[str, Any]) -> str:
    ours = _OUR_HOOK.fullmatch(str(hook.get("command")))
    return ours[1] if ours else ""


def _skill_text(called: str) -> str:
    text = (Path(__file__).parents[1] / "skill/SKILL.md").read_text()
    return text if called == "swarm" else text + _ELSEWHERE.format(called)


def _skill(path: Path, written: str | None, remove: bool) -> str | None:
    present = _exact(path)
    if present not in (None, written, _skill_text("swarm"), _skill_text(program())):
        return present
    return None if remove else _skill_text(program())


def _settings(root: Path, name: str, receipt: Receipt, remove: bool) -> str | None:
    present, event = _exact(root / name), HOOKS[name]
    called = hooked_programs(root, name)
    if remove and name in receipt.before and present == receipt.after[name]:
        return receipt.before[name]
    if remove != bool(called):
        return present
    settings = _read(root / name, event)
    groups = settings.setdefault("hooks", {}).setdefault(event, [])
    if remove:
        for group in [group for group in groups if any(map(_program_of, group.get("hooks", [])))]:
            group["hooks"] = [hook for hook in group["hooks"] if not _program_of(hook)]
            if not group["hooks"]:
                groups.remove(group)
        for holder, key in ((settings["hooks"], event), (settings, "hooks")):
            if not holder[key]:
                del holder[key]
    else:
        groups.append({"hooks": [{"type": "command", "command": program() + _CALL}]})
    indent = re.search(r'^[ \t]+(?=")', present or "", re.MULTILINE)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    if "\r\n" in (present or ""):
        text = text.replace("\n", "\r\n")
    return text if settings or receipt.before.get(name) is not None else None


def _read(path: Path, event: str) -> dict[str, Any]:
    hint = "Nothing was changed. Make it plain JSON, with no comments or trailing commas, and run this again."

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [key for key, _ in pairs]
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise BadInput(f"{path}: the key '{repeated}' appears twice.", "Nothing was changed. Keep one of them.")
        return dict(pairs)

    try:
        text = read_text(path).rstrip() if path.exists() else ""
        settings = json.loads(text or "{}", object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}:{error.lineno}: not valid JSON: {error.msg}.", hint) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    groups: Any = hooks.get(event, []) if isinstance(hooks, dict) else None
    if not (_are_objects(groups) and all(_are_objects(group.get("hooks", [])) for group in groups)):
        shape = json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": "..."}]}]}})
        raise BadInput(f"{path}: expected settings of the shape {shape}.", "Nothing was changed.")
    return dict(settings)


def _are_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _exact(path: Path) -> str | None:
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else None


def _put(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="backslashreplace"))  # in place, which keeps its permissions


def _note_down(root: Path, changes: dict[str, str | None], receipt: Receipt) -> None:
    for name, text in changes.items():
        receipt.before[name], receipt.after[name] = _exact(root / name), text or ""
        receipt.folders += [str(folder) for folder in Path(name).parents if not (root / folder).exists()]


def _outcome(wanted: dict[str, str | None], changes: dict[str, str | None], remove: bool) -> Iterator[str]:
    for name, text in wanted.items():
        what = "skill" if name in SKILLS else "hook"
        if name in changes:
            yield f"{'removed' if remove else 'added':<8} {what:<6} {name}"
        elif name in SKILLS and text not in (None, _skill_text(program())):
            yield f"{'kept':<8} {what:<6} {name}: it differs from swarm's, so it is yours to delete"
        else:
            yield f"{'absent' if remove else 'present':<8} {what:<6} {name}"
    if not remove:
        yield '\nIn a new agent chat, say: "Use swarm to add CSV export".'
        yield "Codex and Gemini CLI use these only in a project that you have trusted; Codex asks about the hook too."
