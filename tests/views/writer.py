"""An agent for any stage: it writes the documents that are asked for, and source where that is required."""

import json
import os
from pathlib import Path

UNITS = "\n```yaml\nunits:\n  - name: core\n  - name: api\n    depends_on: [core]\n```\n"

directive = json.loads(Path(os.environ["SWARM_DIRECTIVE"]).read_text())
if directive["role"] != "reviewer":
    for name in directive["produces"]:
        path = Path(name)
        signature = f"**Collaborator:** {path.stem}\n" * (path.parent.name == "contributions")
        sections = (f"## {heading}\nWords.\n" for heading in directive["required_sections"].get(name, ["Notes"]))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(signature + "".join(sections) + UNITS * (path.stem == "unit-of-work-dependency"))
    if directive["workspace_requires"]:
        Path(f"{directive['unit'] or directive['stage']}.txt").write_text(f"{directive['attempt']}\n")
print(json.dumps({"summary": f"Did {directive['stage']}.", "verdict": "READY", "cost": 0.5, "model": "writer"}))
