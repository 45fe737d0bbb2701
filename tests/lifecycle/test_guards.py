"""What a step must have left behind, whoever did it."""

from tests.lifecycle.flow import PER_UNIT, PLANNER, SOURCE, step_of

COMPLETED = ("--result", "completed")


def test_a_refused_report_names_the_file_and_spends_no_attempt(flow):
    flow.create().stages(draft={"produces": ["one", "two"], "required_sections": {"two": ["Risks"]}})
    turn = flow.init()
    one, two = turn["produces"]
    flow.write(one, "Something.\n")
    for text, fault in (
        (None, "is missing"),
        (" \n", "is empty"),
        ("## Other\nx", "lacks"),
        ("## Risks", "has nothing"),
    ):
        if text:
            flow.write(two, text)
        message = flow.refused("report", *step_of(turn), *COMPLETED)
        assert f"{two} {fault}" in message and one not in message
    assert flow.ask("next")["attempt"] == 1
    assert flow.complete(turn)["documents"] == [one, two]


def test_a_blocking_sensor_refuses_and_an_advisory_one_remarks(flow):
    flow.create().stages(draft={"sensors": ["spelling", "style", "no-placeholders"]})
    flow.write(".swarm/sensors/spelling.md", "---\ncommand: '! grep -n teh \"$@\"'\ndefault_severity: blocking\n---\n")
    flow.write(".swarm/sensors/style.md", "---\ncommand: echo Too plain; false\n---\n")
    turn = flow.init()
    flow.write(turn["produces"][0], "## Aim\nteh aim\n## Risks\nTODO\n")
    message = flow.refused("report", *step_of(turn), *COMPLETED)
    assert "spelling: " in message and "2:teh aim" in message and "placeholder under 'risks'" in message
    assert "Too plain" in flow.complete(turn)["remarks"][0]


def test_a_worker_that_a_sensor_blocks_hears_why_and_is_never_approved(flow):
    flow.create().stages(draft={"sensors": ["no-placeholders"]}, later={})
    flow.behave("write(turn['produces'][0], '## Aim\\nTBD\\n')")
    assert "placeholder" in flow.run("--autonomous", exits=1)
    first, second = flow.calls()
    assert "placeholder under" in second["brief"] and "placeholder under" not in first["brief"]


def test_a_bad_unit_plan_goes_back_to_its_author(flow):
    flow.create().stages(plan=PLANNER, build=PER_UNIT | SOURCE)
    flow.behave("if turn['attempt'] == 1: write(turn['produces'][0], UNITS.replace('[store]', '[stroe]'))")
    flow.run(exits=3)
    assert str(flow.repo) not in flow.calls()[1]["brief"]
    assert "stroe" in flow.calls()[1]["brief"] and list(flow.status()["units"]) == ["store", "api"]

    plan = flow.document("unit-of-work-dependency")
    plan.write_text(plan.read_text().replace("kind: library", "depends_on: api"))
    assert "cycle" in flow.swarm("approve", exits=1).stderr.lower()
    plan.write_text("```yaml\nunits: [{name: ledger}]\n```\n")
    flow.swarm("approve")
    assert list(flow.status()["units"]) == ["ledger"]


def test_not_ready_goes_back_with_the_findings_until_a_person_decides(flow):
    flow.create().stages(draft={"reviewer": "product-lead"})
    flow.behave("if role == 'reviewer': answer.update(verdict='NOT-READY', findings=['No currency is named.'])")
    assert "No currency is named." in flow.run("--autonomous", exits=3)
    assert [call["role"] for call in flow.calls()] == ["lead", "reviewer"] * 2
    assert "No currency is named." in flow.calls()[2]["brief"]
    flow.run(exits=3)
    flow.swarm("approve")
    assert "allowed it past the review hold" in flow.run() and len(flow.calls()) == 4


def test_a_document_that_is_edited_after_its_only_review_can_still_be_approved(flow):
    flow.create().stages(draft={"reviewer": "product-lead", "reviewer_max_iterations": 1})
    flow.run(exits=3)
    flow.document("draft-notes").write_text("## Aim\nMy own words.\n")
    flow.swarm("approve")
    flow.run()
    assert [call["role"] for call in flow.calls()] == ["lead", "reviewer"]


def test_a_stage_file_as_windows_saves_it_is_obeyed_and_a_broken_one_starts_nothing(flow):
    flow.create().stages(draft={"produces": ["010"]})
    file = flow.repo / ".swarm/stages/draft.md"
    clean = file.read_text().replace('["010"]', "[010]")
    for broken, cause in (
        (clean.replace("\n---", ""), "no closing"),
        (clean.replace("\n", "\nphase: x\n", 1), "twice"),
    ):
        file.write_text(broken)
        assert cause in flow.swarm("run", "Do it", "--scope", "own", exits=2).stderr and not flow.calls()
    file.write_text(clean, encoding="utf-8-sig", newline="\r\n")
    flow.run("--autonomous")
    assert flow.document("010").exists() and "Do the draft stage." in flow.calls()[0]["brief"]


def test_what_a_reviewer_writes_goes_nowhere(flow):
    flow.create().stages(build=SOURCE | {"produces": ["summary"], "reviewer": "product-lead"})
    flow.behave("""
        from contextlib import suppress
        for path in ('all.sh', turn['consumes'][0]) if role == 'reviewer' else ():
            with suppress(OSError):
                write(path, 'By the reviewer')
    """)
    flow.run("--autonomous")
    assert flow.calls(role="reviewer")
    assert "By the reviewer" not in flow.landed("all.sh") + flow.document("summary").read_text()


def test_only_a_conditional_stage_is_skipped_and_only_with_a_reason(flow):
    maybe = {"execution": "CONDITIONAL", "condition": "There is a screen."}
    flow.create().stages(screens=maybe, needs={"consumes": ["screens-notes"]})
    skip = ("--result", "skipped")
    assert "needs a reason" in flow.refused("report", *step_of(flow.init()), *skip)
    needs = flow.ask("report", "--stage", "screens", *skip, "--reason", "No screen.")
    assert needs["consumes"] == [] and [absent["expected"] for absent in needs["consumes_absent"]] == [True]
    assert "CONDITIONAL" in flow.refused("report", *step_of(needs), *skip, "--reason", "Tired.")

    flow.behave("answer['skip'] = 'Tired.'")
    assert "can't be skipped" in flow.swarm("run", exits=1).stdout
    assert flow.stage_states() == {"screens": "skipped", "needs": "failed"}


def test_source_from_a_document_stage_is_saved_and_does_not_land(flow):
    flow.create().stages(draft={})
    flow.behave("write('stray.sh', 'true')")
    assert "It did not land" in flow.run("--autonomous")
    assert "stray.sh" not in flow.landed_files()
    assert flow.git("show", f"refs/swarm/{flow.run_id}/draft:stray.sh") == "true"
