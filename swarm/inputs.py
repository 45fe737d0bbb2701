"""Reads the files that people write, and says where and why one is wrong."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from swarm.errors import BadInput, did_you_mean

Location = tuple[str | int, ...]
LARGEST_FILE = 8 * 2**20
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise BadInput(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}.") from None


def _seconds(value: object) -> float:
    text = str(value).lower().replace(" ", "")
    if not re.fullmatch(r"(\d+(\.\d+)?[smhd])+", text):
        raise ValueError(f'\'{value}\' is not a duration such as "90s", "30m" or "1h30m"')
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(r"([\d.]+)(\w)", text))


def _listed(value: object) -> object:
    return () if value in (None, "") else (value,) if isinstance(value, str) else value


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
            cause = f"unknown key '{key}'. {'It belongs elsewhere.' if last in keys else did_you_mean(last, keys)}"
        elif fault["type"] == "missing":
            cause = f"'{key}' is missing."
        else:
            cause = f"{key or 'top level'}: {fault['msg'].removeprefix('Value error, ').replace('tuple', 'list')}."
        place = f"{file}:{line_of(fault['loc'])}" if line_of else file
        faults.append(f"{place}: {cause}".strip())
    return BadInput("\n".join(faults))
