"""JSON Schemas for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from swarm.config import Config
from swarm.engine.model import Model
from swarm.plans.native import PlanFile


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        """Editors insert defaults, so each must be something that the file accepts."""
        described = super().default_schema(schema)
        default = described.get("default")
        if default is None:
            described.pop("default", None)
        elif described.get("type") == "string" and isinstance(default, int):
            described["default"] = f"{default // 60}m" if default % 60 == 0 else f"{default}s"
        return described


def schemas() -> dict[str, dict[str, Any]]:
    """Each schema by the stem of its file."""
    models: list[tuple[str, str, type[Model]]] = [("plan", "swarm plan", PlanFile), ("swarm", "swarm.toml", Config)]
    return {
        stem: {"$schema": _ForEditors.schema_dialect, **model.model_json_schema(schema_generator=_ForEditors)}
        | {"title": title}
        for stem, title, model in models
    }
