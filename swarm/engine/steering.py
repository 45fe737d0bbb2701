"""Delivers rules that outgrow one message in parts, ahead of their directive. Tokens carry all the state."""

from swarm.engine.directives import Assignment, Directive, LoadSteering, Rule, fits
from swarm.engine.position import Refusal
from swarm.text import digest

_PART = 20_000  # bytes of rule text as JSON, with room left for the envelope
_PIECE = 3_000  # characters, each at most six bytes as JSON


def with_rules(directive: Directive, token: str = "") -> Directive:
    """The directive itself, or the part of its rules that follows the token."""
    if not isinstance(directive, Assignment) or fits(directive) or not directive.rules_content:
        if token:
            raise Refusal("That token is out of date.", "Run `swarm next`.")
        return directive
    bundle = digest(repr((directive.stage, directive.unit, directive.rules_content)))
    parts = _parts(directive.rules_content)
    tokens = ["", *(f"{bundle[:16]}.{number}" for number in range(1, len(parts) + 1))]
    if token not in tokens:
        raise Refusal("That token is out of date: the step or its rules have changed.", "Run `swarm next`.")
    sent = tokens.index(token)
    if sent == len(parts):
        return directive.model_copy(update={"rules_content": ()})
    return LoadSteering(
        stage=directive.stage,
        bundle=f"sha256:{bundle}",
        part=sent + 1,
        parts=len(parts),
        rules_content=tuple(parts[sent]),
        continue_token=tokens[sent + 1],
    )


def _parts(rules: tuple[Rule, ...]) -> list[list[Rule]]:
    parts: list[list[Rule]] = [[]]
    size = 0
    for rule in rules:
        for line in rule.text.splitlines(keepends=True):
            for start in range(0, len(line), _PIECE):
                piece = Rule(path=rule.path, text=line[start : start + _PIECE])
                cost = len(piece.model_dump_json(include={"text"}).encode()) - len('{"text":""}')
                if size + cost > _PART:
                    parts.append([])
                    size = 0
                size += cost
                if parts[-1] and parts[-1][-1].path == rule.path:
                    piece = Rule(path=rule.path, text=parts[-1].pop().text + piece.text)
                parts[-1].append(piece)
    return parts
