"""Reads the files that people write, and says where and why one is wrong."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from swarm.errors import BadInput, did_you_mean
from swarm.text import one_line, printable

Location = tuple[str | int, ...]
LARGEST_FILE = 8 * 2**20
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d{1,9}(?:\.\d+)?)((?:second|sec|minute|min|hour|hr|day)s?|[smhd])"
_EXPECTED = {
    "model_type": "keys with values",
    "dict_type": "keys with values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
}


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return read_stream(stream, str(path))
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from None


def read_stream(stream: BinaryIO, name: str) -> str:
    content = stream.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise BadInput(f"{name} is larger than the limit of {LARGEST_FILE >> 20} MB.")
    try:
        return plain_newlines(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name}:{line}: this is not UTF-8 text.", "Save it as UTF-8.") from None


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _seconds(value: object) -> float:
    text = str(value).lower().replace(" ", "")
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise ValueError(f'\'{one_line(str(value), 40)}\' is not a duration such as "90s", "30m" or "1h30m"')
    return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_SPAN, text))


def _listed(value: object) -> object:
    """One text stands for a list of one. Blank ones go: an empty check would pass."""
    if value is None:
        return []
    items = [value] if isinstance(value, str) else value
    return [item for item in items if str(item).strip()] if isinstance(items, list) else items


Duration = Annotated[float, Field(gt=0), BeforeValidator(_seconds, json_schema_input_type=str)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=str | list[str] | None)]


def explain(
    error: ValidationError, model: type[BaseModel], file: str, line_of: Callable[[Location], int] | None = None
) -> BadInput:
    """A failed validation in plain words, each fault with its place."""
    schema = model.model_json_schema()
    keys = {key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())}
    faults = []
    for fault in error.errors()[:10]:
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        if fault["type"] == "extra_forbidden":
            last = str(fault["loc"][-1])
            advice = "It belongs elsewhere." if last in keys else did_you_mean(last.lower(), keys)
            if last in schema.get("properties", ()):
                advice = "It belongs at the top level, above any table or list."
            cause = f"unknown key '{key}'. {advice}"
        elif fault["type"] == "missing":
            cause = f"'{key}' is missing."
        elif fault["type"] in _EXPECTED:
            found = "nothing" if fault["input"] is None else one_line(repr(fault["input"]), 60)
            advice = " Put it in quotes." if fault["type"] == "string_type" and fault["input"] is not None else ""
            cause = f"{key or 'top level'}: expected {_EXPECTED[fault['type']]}, found {found}.{advice}"
        else:
            cause = f"{key or 'top level'}: {fault['msg'].removeprefix('Value error, ').replace('tuple', 'list')}."
        place = f"{file}:{line_of(fault['loc'])}" if line_of else file
        faults.append(f"{place}: {cause}".strip())
    return BadInput(printable("\n".join(faults)))
