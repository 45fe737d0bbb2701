"""configuration.md, from the schema of swarm.toml."""

import json
from collections.abc import Iterator
from typing import Any, get_args, get_type_hints

from docs.generate.markdown import table
from swarm import config
from swarm.plans.schema import schemas

OPENING = """\
# Configuration

`swarm.toml`, at the root of your checkout, is optional. It needn't be committed, and an agent's copy is never read.
A command-line option wins over it. It is read when a run starts or resumes, so an edit takes effect at the next
`swarm run`. An unknown key or a wrong value exits 2 with its line.

```toml
harness = "claude"
jobs = 8
setup = "uv sync"
checks = ["pytest -q", "ruff check"]
copy = [".env"]

[budget]
cost = 20
time = "8h"
```

A duration is text such as `"90s"`, `"30m"` or `"1h30m"`. Where the type is "texts", give a list or one text.
`copy` takes glob patterns from the repository's root. A relative path in `writable` or `readable` starts from your home
folder. For completion in an editor, see [the schemas](plans.md#editor-completion)."""

EXPLAINED_IN = {
    "slots": "cluster.md",
    "budget": "unattended.md#budgets",
    "notify": "unattended.md#notices",
    "harnesses": "harnesses.md#settings",
    "agents": "lifecycle.md#harness-and-model",
    "stages": "lifecycle.md#harness-and-model",
}
TYPES = {"string": "text", "integer": "whole number", "boolean": "`true`, `false`", "object": "table of texts"}
Schema = dict[str, Any]


def page() -> str:
    schema = schemas()["swarm"]
    return "\n\n".join((OPENING, *_tables("## Top level", "", schema, schema["$defs"])))


def _tables(title: str, prefix: str, model: Schema, models: Schema) -> Iterator[str]:
    rows, below = [], []
    for key, field in model["properties"].items():
        named = field.get("additionalProperties") or {}
        if reference := field.get("$ref") or named.get("$ref"):
            header = prefix + key + ".NAME" * bool(named)
            more = f" See [{link.partition('.')[0]}]({link})." if (link := EXPLAINED_IN.get(prefix + key)) else ""
            heading = f"## `[{header}]`\n\n{field['description']}{more}"
            below += _tables(heading, f"{header}.", models[reference.rpartition("/")[2]], models)
        else:
            default = field.get("default")
            shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
            rows.append((f"`{key}`", _type(model, key), shown, field["description"]))
    yield table(title, "Key, Type, Default, Meaning", rows)
    yield from below


def _type(model: Schema, key: str) -> str:
    field = model["properties"][key]
    forms = [form for form in field.get("anyOf", [field]) if form.get("type") != "null"]
    form = forms[-1]
    if choices := form.get("enum") or form.get("items", {}).get("enum"):
        return "list of " * (form["type"] == "array") + ", ".join(f'`"{choice}"`' for choice in choices)
    if len(forms) > 1 or "anyOf" in form:
        return "texts"
    if form["type"] == "array":
        return "list of texts"
    if form["type"] == "string" and _holds_seconds(model, key):
        return "duration"
    return TYPES.get(form["type"], form["type"])


def _holds_seconds(model: Schema, key: str) -> bool:
    held = get_type_hints(getattr(config, model["title"], config.Config)).get(key)
    return float in (held, *get_args(held))
