"""What a step's documents must be."""

import pytest

from swarm.engine.guards import document_faults, inapplicable, no_placeholders, upstream_coverage

PATH = "record/design/design.md"
LACKS = [f"{PATH} lacks the section `## Risks`."]


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (None, [f"{PATH} is missing."]),
        (" \n", [f"{PATH} is empty."]),
        ("## Aims\nMany.", LACKS),
        ("```\n## Risks\nMany.\n```", LACKS),
        ("````\n```\n## Risks\nMany.\n````", LACKS),
        ("## Risks\n\n## Aims\nMany.", [f"{PATH} has nothing under `## Risks`."]),
        ("## Risks\n### Cost\nHigh.", []),
        ("```\ncode\n```\n## 2. RISKS\nMany.", []),
    ],
)
def test_a_document_needs_text_under_each_heading(text, faults):
    assert list(document_faults([PATH], {PATH: ["Risks"]}, {PATH: text} if text else {})) == faults


@pytest.mark.parametrize(("author", "faults"), [("quality", 0), ("design", 1)])
def test_a_contribution_is_signed_by_the_agent_that_it_is_named_after(author, faults):
    path = "record/design/contributions/quality.md"
    assert len(list(document_faults([path], {}, {path: f"**Collaborator:** {author}\nFine."}))) == faults


@pytest.mark.parametrize(("other", "excused"), [("A design.", ["a.md"]), ("Not applicable: nor this.", [])])
def test_some_of_a_steps_documents_may_be_inapplicable_but_not_all(other, excused):
    assert inapplicable({"a.md": "Not applicable: it has no screens.", "b.md": other}) == excused


def test_only_inputs_that_no_document_mentions_are_named():
    (finding,) = upstream_coverage({PATH: "As the stories say."}, ["record/stories.md", "record/personas.md"])
    assert finding.endswith(": personas.md.")


def test_a_section_that_only_begins_like_a_placeholder_is_none():
    found = no_placeholders({PATH: "## Risks\nTBD.\n## Aims\nTodo lists that sync."}, [])
    assert list(found) == [f"{PATH} has only a placeholder under 'risks'."]
