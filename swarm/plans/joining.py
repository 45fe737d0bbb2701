"""Joins the groups that could not land alone: tests that must fail, and checks that change nothing."""

import re
from dataclasses import dataclass, field

from swarm.plans.groups import Group

_LABELS = re.compile(r"^(?:[\W\d_]|T\d+[a-z]?\b|(?<=\[)\w+\]|(?<=\()P\))+")
_RUNS = re.compile(
    r"(re-?run|run|verify|confirm|manual(ly)?|smoke[- ]test|(final )?checkpoint|final (check|verification|validation))"
    r"\b|(ensure|check|make sure|validate)\b.*\b(pass|passes|passing|green|builds|compiles)\b",
    re.I,
)
_MAKES = re.compile(r"(add|write|create|implement|update|fix|convert|extend|remove|refactor|cover|reject)\b", re.I)
_CHECKING_TITLE = re.compile(r"((final|manual|build|end-to-end|and|verif\w+|validation|testing|QA)\b\W*)+$", re.I)
_FAILS = re.compile(r"\b(write|add|create)\b.*\bfailing\b|\b(must|should|it|they) fails?\b|^red\b", re.I)
_TESTS_FIRST = re.compile(r"\btests?[ -]first\b|^(write )?failing\b|\bTDD\b|^red\b", re.I)
_TEST = re.compile(r"test|spec\b|テスト|测试", re.I)
_WRITES_TESTS = re.compile(r"((write|add|create) (\S+ ){0,3})?(\w+ )?tests?\b", re.I)
_IMPLEMENTS = re.compile(r"\b(implement|green\b|make .* pass)", re.I)


@dataclass(eq=False)
class Bundle:
    """The groups of one unit, in the list's order. `main` names it."""

    main: Group
    groups: list[Group]
    reasons: dict[Group, str] = field(default_factory=dict)


def joined(groups: list[Group]) -> list[Bundle]:
    bundles: list[Bundle] = []
    waiting: dict[Group, str] = {}
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        if only_checks(group):
            reason = "it only checks"
        elif following and _is_red(group, following, is_first=not bundles):
            waiting[group] = "its tests may not pass alone"
            continue
        elif bundles and _completes_tests(group, bundles[-1]):
            reason = "the integration tests before it need it"
        else:
            bundles.append(Bundle(group, [*waiting, group], waiting))
            waiting = {}
            continue
        if waiting or not bundles:
            waiting[group] = reason
        else:
            bundles[-1].groups.append(group)
            bundles[-1].reasons[group] = reason
    if waiting:
        main, *rest = waiting
        bundles.append(Bundle(main, list(waiting), {group: waiting[group] for group in rest}))
    return bundles


def only_checks(group: Group) -> bool:
    title = _words(group.title)
    titled = _CHECKING_TITLE.match(title) and title.lower() != "build"
    return all(_RUNS.match(step) or (titled and not _MAKES.match(step)) for step in _steps(group))


def _words(title: str) -> str:
    """The title without its number and labels."""
    return _LABELS.sub("", re.sub(r"^\W*(phase|step|task) [\d.]+", "", title[:500], flags=re.I))


def _steps(group: Group) -> list[str]:
    """What is left to do. A task with subtasks is only their heading."""
    return [_words(task.title) for task in group.open_tasks if not any(child.is_open for child in task.children)]


def _is_red(group: Group, following: Group, is_first: bool) -> bool:
    steps = [step for step in _steps(group) if not _RUNS.match(step)] or _steps(group)
    if _FAILS.search(steps[-1]) and _TEST.search(steps[-1]):
        return True
    if _TESTS_FIRST.search(_words(group.title)) and not _IMPLEMENTS.search(" ".join(step[:10] for step in steps)):
        return bool(_TEST.search(group.title)) or all(_TEST.search(step) for step in steps)
    only_tests = _WRITES_TESTS.match(_words(group.title)) or all(map(_WRITES_TESTS.match, steps))
    opens_list = is_first and not _WRITES_TESTS.match(_words(following.title))
    return bool(only_tests and (opens_list or _IMPLEMENTS.search(following.title[:500])))


def _completes_tests(group: Group, before: Bundle) -> bool:
    """Tests first, then the core, then "Integration": the early integration tests pass only after all three."""
    early = [task.title for red in before.groups[: before.groups.index(before.main)] for task in red.open_tasks]
    return _words(group.title).lower() == "integration" and "integration" in " ".join(early).lower()
