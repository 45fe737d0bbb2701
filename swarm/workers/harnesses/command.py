"""Any program: the brief goes to its stdin, and its exit status says how it went."""

from swarm.workers.contract import Usage
from swarm.workers.environment import MODEL_KEYS
from swarm.workers.harnesses.adapter import Adapter, number, parse_object, string

LIMIT_STATUS = 75  # EX_TEMPFAIL


class Command(Adapter):
    streams = False

    @classmethod
    def wanted_variables(cls, model: str | None) -> str:
        """It may well wrap one of the others."""
        from swarm.workers.harnesses import BUILT_IN

        return "|".join([MODEL_KEYS, *(adapter.variables for adapter in BUILT_IN.values())])

    def arguments(self) -> list[str]:
        if self.call.model:
            self.env["SWARM_MODEL"] = self.call.model
        return []

    def on_exit(self, status: int) -> None:
        answer = parse_object(self.text.rstrip().rpartition("\n")[2])
        tokens = number(answer, "tokens")
        model = string(answer, "model") or self.call.model
        self.usage = Usage(model, None if tokens is None else int(tokens), number(answer, "cost"))
        if status == 0:
            self.end("finished")
        elif status == LIMIT_STATUS:
            self.end("limit", f"{self.call.harness} reported a usage limit (exit {LIMIT_STATUS}).")
