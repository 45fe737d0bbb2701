"""The parts of the manual that are made from the code. `python -m docs.generate` writes them."""

import json

from docs.generate import commands, configuration, stage_tables
from swarm.plans.schema import schemas

NOTICE = "<!-- Written by `python -m docs.generate`. Edit its sources, not this file. -->"


def files() -> dict[str, str]:
    """Each file's text, by its path under docs/."""
    pages = {"commands.md": commands, "configuration.md": configuration, "stage-tables.md": stage_tables}
    return {
        **{name: f"{NOTICE}\n\n{source.page()}\n" for name, source in pages.items()},
        **{f"schemas/{stem}.json": json.dumps(schema, indent=2) + "\n" for stem, schema in schemas().items()},
    }
