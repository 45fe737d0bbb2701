"""A scripted agent that does any stage: as a command harness, or as the hands of a scripted conductor."""

# Importing pathlib would slow the start of every call.
# ruff: noqa: PTH103, PTH110, PTH120, PTH123
import json
import os
import sys
import time

UNITS = "```yaml\nunits:\n- {name: store, kind: library}\n- {name: api, kind: service, depends_on: [store]}\n```\n"


def write(path, text):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text)


def do_turn(turn, root=".", units=UNITS):
    version = os.urandom(4).hex()
    for path in turn["produces"]:
        headings = turn["required_sections"].get(path, ["Notes"])
        text = "".join(f"## {heading}\n\nBy {turn['agent']}.\n\n" for heading in headings)
        text += "".join(f"- {source}\n" for source in turn["consumes"])
        signature = f"**Collaborator:** {turn['agent']}\n\n" * ("/contributions/" in path)
        write(f"{root}/{path}", f"{signature}{text}\nVersion {version}\n{units * path.endswith('-work-dependency.md')}")
    if turn["workspace_requires"]:
        tree = turn.get("workspace", root)
        write(f"{tree}/{turn.get('unit', 'all')}.sh", f"VERSION={version}\n")
        if not os.path.exists(f"{tree}/.gitignore"):
            write(f"{tree}/.gitignore", "*.cache\n")
            write(f"{tree}/Makefile", "test:\n\ttest ! -e broken\n")


def main(box, harness="scripted"):
    """The test's own lines, in the box, run after the turn is done, and may change its files and its answer."""
    with open(os.environ["SWARM_DIRECTIVE"]) as file:
        turn = json.load(file)
    call = {key: os.environ.get(f"SWARM_{key.upper()}", "") for key in ("stage", "unit", "agent", "role", "model")}
    unreadable = [path for path in (*turn["consumes"], *turn["inline_context_paths"]) if not os.path.exists(path)]
    with open(f"{box}/calls", "a") as log:
        print(json.dumps({**call, "harness": harness, "brief": sys.stdin.read(), "unreadable": unreadable}), file=log)
    do_turn(turn)

    def meet(name, *others):
        """Returns only if the others are at work at the same time."""
        write(f"{box}/{name}", "")
        deadline = time.monotonic() + 100
        while not all(os.path.exists(f"{box}/{other}") for other in others):
            assert time.monotonic() < deadline, f"{name} never met {others}"
            time.sleep(0.02)

    answer = {"verdict": "READY"} if turn["role"] == "reviewer" else {"summary": "Done."}
    with open(f"{box}/behaviour") as lines:
        exec(lines.read(), {**globals(), **call, "turn": turn, "answer": answer, "meet": meet})
    print(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
