"""The base of every pydantic model in swarm."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    # Validators are built on first use: most commands touch few models, and start-up time counts.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
