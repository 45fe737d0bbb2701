import pytest

from swarm.errors import BadInput
from swarm.plans import parse_plan


def order(plan):
    return {unit.name: list(unit.depends_on) for unit in plan.units}


def noted(plan, words):
    return any(words in note for note in plan.notes)


def test_a_flat_checklist_runs_in_order_without_its_ticked_tasks(read):
    text = """
        ---
        owner: billing
        ---
        # To do

        - [X] Pick a format
          - with its detail
        - [-] Export invoices
            - [x] as PDF
            - [ ] as CSV
        * [] Import invoices
        - [P] is a label, and [x](url) a link

        ```
        - [ ] An example
        ```
        <!--
        - [ ] Dropped
        -->
    """
    plan = read("TODO.md", text)
    assert order(plan) == {"Export invoices": [], "Import invoices": ["Export invoices"]}
    task = plan.units[0].task
    assert "as CSV" in task and "as PDF" not in task and "detail" not in task
    assert noted(plan, "Begun tasks count as open: line 8") and noted(plan, "ticked: 2 of 5")
    assert noted(plan, "are not tasks: line 15, line 18")


def test_a_failing_test_and_a_last_check_join_the_work(read):
    plan = read("todo.md", "- [ ] Write a failing test for rounding\n- [ ] Round half up\n- [ ] Run the suite\n")
    (unit,) = plan.units
    assert unit.name == "Round half up"
    assert unit.task.index("failing test") < unit.task.index("Round half") < unit.task.index("Run the suite")
    assert noted(plan, "'Run the suite' is part of 'Round half up'")


def test_work_that_sounds_like_a_check_stays_a_unit(read):
    plan = read("todo.md", "- [ ] Fix the failing test\n- [ ] Validate email addresses\n- [ ] Ensure names are unique")
    assert len(plan.units) == 3


def test_sections_are_units_and_closing_notes_are_not(read):
    text = """
        # Plan
        ## Tasks
        ### Storage
        Use SQLite.
        - [ ] Add a table
        #### Details
        - [ ] Add an index
        ### API
        - [ ] Add a route
        ## Phase 9: Later
        - Think about caching
        ## Definition of done
        - [ ] A colleague has read it
    """
    plan = read("plan.md", text)
    assert order(plan) == {"Storage": [], "API": ["Storage"]}
    assert "Use SQLite." in plan.units[0].task and "Add an index" in plan.units[0].task
    assert noted(plan, "'Definition of done' are taken as notes, not tasks: line 13")
    assert noted(plan, "without boxes are not built: line 10")


def test_ticking_changes_no_other_unit(read):
    text = "## Docs\n- [ ] One\n## Code (0/2)\n- [ ] Two\n- [ ] Three\n## Docs\n- [ ] Four\n"
    before = read("todo.md", text)
    after = read("todo.md", text.replace("[ ] One", "[x] One").replace("[ ] Two", "[x] Two").replace("0/2", "1/2"))
    assert [unit.name for unit in before.units] == ["Docs", "Code", "Docs (2)"]
    assert after.units[0].name == "Code" and after.units[1] == before.units[2]


def test_a_piped_list_keeps_its_preamble():
    (unit,) = parse_plan("Use no new dependency.\n\n- [ ] Add a ledger\n", "<stdin>").units
    assert "Use no new dependency." in unit.task and unit.context == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- [x] Done", "no task is left"),
        ("Only prose.", "`units:` list"),
        ("- [ ] a\n```\n- [ ] b\n", ":2: this code fence is never closed"),
    ],
)
def test_lists_that_cannot_run(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read("todo.md", text)


STORIES = """
# Tasks: Lending
## Phase 1: Setup
- [ ] T001 Create the package
## Phase 2: User Story 1 - Borrow
### Tests
- [ ] T002 [P] [US1] Write a failing test for borrowing
### Implementation
- [ ] T003 [US1] Add loans
## Phase 3: User Story 2 - Search
- [ ] T004 [US2] Add search

**Checkpoint**: US1 and US2 both work
## Phase 4: User Story 3 - Return
- [ ] T005 [US3] Add returns{remark}
## Phase 5: Polish
- [ ] T006 Write the manual
## Dependencies
{dependencies}
## Before you start
- [ ] Every contract has a test
"""


@pytest.mark.parametrize(
    ("remark", "dependencies", "second_needs", "third_needs"),
    [
        ("", "", [0], [0]),
        (" (depends on T003)", "", [0], [1]),
        ("", "- **US2 (P2)**: Independent of US1\n- **User Story 3**: Depends on US1, in parallel with US2", [0], [1]),
        ("", "- **US1**: Blocks the other stories", [1], [1]),
        ("", "```\nUS1\n └─ US2\n     └─ US3\n```", [1], [1, 2]),
    ],
)
def test_spec_kit_stories_run_side_by_side_unless_tied(read, write, remark, dependencies, second_needs, third_needs):
    spec = write("specs/1/spec.md")
    plan = read("specs/1/tasks.md", STORIES.format(remark=remark, dependencies=dependencies))
    names = list(order(plan))
    needs = [[names.index(name) for name in unit.depends_on] for unit in plan.units]
    assert plan.format == "Spec Kit" and needs == [[], [0], second_needs, third_needs, [1, 2, 3]]
    assert "T002" in plan.units[1].task and "T003" in plan.units[1].task
    assert plan.units[0].context[0] == spec and noted(plan, "'Before you start' are taken as notes")


def test_spec_kit_tests_first_land_with_their_code(read):
    text = """
        ## Phase 3.1: Setup
        - [ ] T001 Create the package
        ## Phase 3.2: Tests First (TDD)
        - [ ] T002 [P] Integration test for borrowing
        ## Phase 3.3: Core Implementation (only after tests are failing)
        - [ ] T003 Loan model
        ## Phase 3.4: Integration
        - [ ] T004 Connect the database
        ## Phase 3.5: Polish
        - [ ] T005 Write the manual
    """
    _, core, _ = read("tasks.md", text).units
    assert core.name.startswith("Phase 3.3") and "T002" in core.task and "T004" in core.task


def test_parallel_marks_count_where_tasks_are_units(read):
    plan = read("tasks.md", "- [ ] T001 a\n- [ ] T002 [P] b\n- [ ] T003 [P] c\n- [ ] T004 d\n")
    assert list(order(plan).values()) == [[], ["T001 a"], ["T001 a"], ["T002 [P] b", "T003 [P] c"]]


def test_openspec(read, write, tmp_path):
    documents = [write("change/proposal.md"), write("change/specs/loans/spec.md")]
    (tmp_path / "change/design.md").symlink_to(write("private.txt"))
    text = """
        ## 1. Tests
        - [ ] 1.1 Cover late returns
        ## 2. Fines
        - [ ] 2.1 Charge by the day
        ## 3. Docs
        - [ ] 3.1 Describe fines
        ## 4. Verification
        - [ ] 4.1 Full suite green
    """
    plan = read("change/tasks.md", text)
    assert plan.format == "OpenSpec" and order(plan) == {"2. Fines": [], "3. Docs": ["2. Fines"]}
    assert "1.1" in plan.units[0].task and "4.1" in plan.units[1].task
    assert plan.units[0].context == (*documents, str(tmp_path / "change/tasks.md"))


def test_kiro(read, write):
    requirements = write(".kiro/specs/loans/requirements.md")
    text = r"""
        # Implementation Plan
        - [x] 1. Set up
          - [ ]* 1.1 Write smoke tests
        - [ ] 2. Add loans
          - _Requirements: 1.2_
        - [ ] 2.1 Store them
        - [ ]\* 2.2 Write property tests
        - [ ] 3. Checkpoint - Ensure all tests pass
        - [x] 4. Add fines
          - [ ] 4.1 Waive small ones
    """
    plan = read(".kiro/specs/loans/tasks.md", text)
    assert plan.format == "Kiro" and order(plan) == {"2. Add loans": [], "4. Add fines": ["2. Add loans"]}
    assert all(words in plan.units[0].task for words in ("_Requirements: 1.2_", "2.1 Store", "2.2 Write", "Checkpoint"))
    assert plan.units[0].context[0] == requirements
    assert noted(plan, "to build them): '1. Set up'") and noted(plan, "under a ticked one are built: line 10")
