"""Runs as a release stored them. `python -m tests.formats.samples` adds this version's.

A sample is a git bundle, a dump of each journal, the record, and what the release itself made of them.
"""

import json
import lzma
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_jsonable_python

from swarm.journal import Journal
from tests.lifecycle.flow import Flow

SAMPLES = Path(__file__).with_name("releases")
ANYWHERE = "/ROOT"  # stands for the folder in which a sample was made

PLAN = """\
units:
  - {name: ledger, task: Add a ledger., kind: library, check: test -f ledger.sh, estimate: 20m}
  - {name: held, task: Make add subtract., depends_on: ledger}
  - {name: failed, task: Add refunds., depends_on: ledger}
  - {name: blocked, task: Report refunds., depends_on: failed}
"""
BEHAVIOUR = """
answer.update(cost=0.25, tokens=1000, model="scripted")
if unit == "ledger":
    write("tests/add.sh", '. ./lib.sh\\ntest "$(add 3 3)" = 6\\n')
if unit == "held":
    write("lib.sh", "add() { echo $(($1 - $2)); }\\n")
    write("tests/add.sh", '. ./lib.sh\\ntest "$(add 3 2)" = 1\\n')
if unit == "failed":
    write("half-done", "")
    sys.exit("Out of ideas.")
if stage == "requirements-analysis" and role == "lead":
    answer["questions"] = [{"question": "Which currency?", "default": "Euros"}]
"""


def journal_of(flow, run):
    return flow.repo / ".git/swarm/runs" / run / "journal.sqlite"


def as_data(journal):
    """With the defaults, which the journal leaves out, so that a changed one shows."""
    state = journal.state
    steps = {step.id: asdict(step) for step in state.steps.values()}
    found = {"run": asdict(state.run), "units": state.units, "steps": steps, "sequence": state.sequence}
    return to_jsonable_python({**found, "graph": journal.graph, "events": [asdict(e) for e in journal.events()]})


def _save(flow, folder, kind):
    run = flow.run_id
    with closing(sqlite3.connect(journal_of(flow, run))) as db:
        pragmas = (f"PRAGMA {p} = {db.execute(f'PRAGMA {p}').fetchone()[0]};" for p in ("journal_mode", "user_version"))
        dump = "\n".join((*pragmas, *db.iterdump()))
    with closing(Journal(journal_of(flow, run))) as journal:
        sample = {"run": run, "journal": dump, "read_as": as_data(journal), "status": flow.status()}
    text = json.dumps(sample).replace(str(flow.root), ANYWHERE)
    (folder / f"{kind}.json.xz").write_bytes(lzma.compress(text.encode()))


def make(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as root, closing(Flow(Path(root).resolve())) as flow:
        flow.create({"plan.yaml": PLAN}).behave(BEHAVIOUR)
        flow.swarm("run", "plan.yaml", exits=1)
        _save(flow, folder, "plan")
        flow.swarm("run", "Keep the books", "--scope", "express", exits=3)
        flow.swarm("reject", "-m", "Cover refunds")
        flow.swarm("run", exits=3)
        _save(flow, folder, "lifecycle")
        flow.git("bundle", "create", str(folder / "refs.bundle"), "--glob=refs/*")
        shutil.copytree(flow.repo / "aidlc-docs", folder / "aidlc-docs")


def restore(flow, folder, kind):
    """Put a release's run into an empty project, as its current run."""
    text = lzma.decompress((folder / f"{kind}.json.xz").read_bytes()).decode()
    sample = json.loads(text.replace(ANYWHERE, str(flow.root)))
    flow.git("init", "-q", "-b", "main")
    flow.git("fetch", "-q", "--update-head-ok", str(folder / "refs.bundle"), "refs/*:refs/*")
    flow.git("read-tree", "-u", "--reset", "main")
    shutil.copytree(folder / "aidlc-docs", flow.repo / "aidlc-docs")
    journal_of(flow, sample["run"]).parent.mkdir(parents=True)
    with closing(sqlite3.connect(journal_of(flow, sample["run"]))) as db:
        db.executescript(sample["journal"])
    flow.write(".git/swarm/current", sample["run"])
    flow.configure()
    return sample


if __name__ == "__main__":
    make(SAMPLES.resolve() / version("aidlc-swarm"))
