"""The demo's scripted agent. It calls no model: it replays the edits in script.toml."""

import json
import os
import sys
import tomllib
from pathlib import Path

MARKERS = ("<<<<<<<", "=======", ">>>>>>>")


def play(unit: str, brief: str) -> str:
    """Says what it did."""
    script = tomllib.loads(Path(__file__).with_name("script.toml").read_text())["units"][unit]
    readme = Path("README.md")
    lines = readme.read_text().splitlines(keepends=True)
    if any(line.startswith(MARKERS) for line in lines):
        readme.write_text("".join(line for line in lines if not line.startswith(MARKERS)))
        return f"{script['summary']} Kept both sides of the conflict in README.md."
    turn = script["repair"] if "repair" in script and script["repair"]["on"] in brief else script
    for path, text in turn["files"].items():
        Path(path).write_text(text)
    readme.write_text("".join(lines) + turn.get("readme", ""))
    return str(turn["summary"])


if __name__ == "__main__":
    summary = play(os.environ["SWARM_UNIT"], sys.stdin.buffer.read().decode())
    print(json.dumps({"summary": summary, "tokens": 0, "cost": 0}))
