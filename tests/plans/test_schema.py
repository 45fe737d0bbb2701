from swarm.config import Config
from swarm.plans.schema import schemas


def test_the_defaults_that_editors_insert_are_the_real_ones():
    properties = schemas()["swarm"]["properties"]
    defaults = {key: described["default"] for key, described in properties.items() if "default" in described}
    assert "timeout" in defaults and Config.model_validate(defaults) == Config()
