"""A directive as the text that a harness reads. What is the same for every unit comes first."""

from collections.abc import Iterable

from swarm.engine.directives import Assignment

_VERDICT = 'End with one line of JSON: {"verdict": "READY" or "NOT-READY", "findings": ["..."]}'
_OBJECTION = 'End with one line of JSON: {"verdict": "READY"}, or "NOT-READY" if you must see the next draft.'
_SUMMARY = """\
Nobody can answer you while you work. End with one line of JSON: {"summary": "what you did, in a sentence or two"}. \
For a question that only a person can settle, work on your best guess and add \
"questions": [{"question": "...", "options": ["..."], "default": "the guess"}]."""
_SKIP = ' To skip the stage, write nothing and end with {"skip": "the reason"}.'


def render(directive: Assignment) -> str:
    others = f"Earlier stages' are under {directive.record}/." if directive.record else ""
    sections = {
        "Rules": "\n\n".join(rule.text.strip() for rule in directive.rules_content),
        "How to finish": _closing(directive),
        "Knowledge, to read as needed": _bullets(directive.inline_context_paths),
        "Warnings": _bullets(directive.context_warnings),
        "The request": directive.intent,
        "Checks that must pass": _bullets(directive.checks),
        f"Unit: {directive.unit}": directive.task or ("The inputs describe it." if directive.unit else ""),
        "Existing tests that this unit may change": _bullets(directive.may_change),
        "What its prerequisites built": _bullets(directive.prerequisites),
        "Questions settled in earlier stages": _bullets(directive.decisions),
        "Inputs": _bullets(directive.consumes),
        "Other documents, to read as needed": others,
        "Inputs that don't exist": _bullets(
            f"{missing.path} ({'not part of this run' if missing.expected else 'missing: say so in your summary'})"
            for missing in directive.consumes_absent
        ),
        "Required outputs": _outputs(directive, directive.produces),
        "Outputs, where they apply": _outputs(directive, directive.optional_produces),
        "Memory file": directive.memory_path or "",
        "Feedback (any earlier work is still in place)": directive.feedback,
    }
    return "\n\n".join((directive.brief, *(f"# {title}\n\n{text}" for title, text in sections.items() if text))) + "\n"


def _closing(directive: Assignment) -> str:
    if directive.role == "reviewer":
        return _VERDICT
    if directive.role == "support":
        return _OBJECTION if directive.mode == "mob" else ""
    if not (directive.produces or directive.optional_produces or directive.workspace_writes):
        return ""
    return _SUMMARY + _SKIP if directive.skippable else _SUMMARY


def _outputs(directive: Assignment, paths: Iterable[str]) -> str:
    headings = directive.required_sections
    return _bullets(path + (f" (headings: {'; '.join(headings[path])})" if path in headings else "") for path in paths)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
