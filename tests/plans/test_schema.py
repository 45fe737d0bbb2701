import json
from pathlib import Path

from swarm.config import Config
from swarm.plans.schema import schemas

PUBLISHED = Path(__file__).parents[2] / "docs" / "schemas"


def test_published_schemas_are_current():
    published = {path.stem: json.loads(path.read_text()) for path in PUBLISHED.glob("*.json")}
    assert published == schemas(), "Run: python -m swarm.plans.schema docs/schemas"


def test_the_defaults_that_editors_insert_are_the_real_ones():
    properties = schemas()["swarm"]["properties"]
    defaults = {key: described["default"] for key, described in properties.items() if "default" in described}
    assert "timeout" in defaults and Config.model_validate(defaults) == Config()
