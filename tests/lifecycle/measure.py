"""The figures in docs/protocol.md: `python -m tests.lifecycle.measure [SCOPE]`."""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.lifecycle.flow import INTENT, Flow


def size(directive):
    return len(json.dumps(directive, ensure_ascii=False).encode())


def conducted(flow, scope):
    flow.conduct(flow.init(scope=scope))
    for kind in sorted({directive["kind"] for directive in flow.seen}):
        print(f"largest {kind}: {max(size(each) for each in flow.seen if each['kind'] == kind)} bytes")
    # Each directive but the last is answered by one command.
    calls = Counter(directive["stage"] for directive in flow.seen if "stage" in directive)
    for count in sorted(set(calls.values())):
        print(f"{count} calls: {', '.join(slug for slug in calls if calls[slug] == count)}")
    print(f"{calls.total()} calls for {len(calls)} stages; {len(flow.seen) - calls.total()} for the run as a whole")


def unattended(flow, scope):
    flow.in_process = False
    while flow.call(sys.executable, "-m", "swarm", "run", INTENT, "--scope", scope, "--autonomous").returncode:
        flow.swarm("approve", *flow.status()["waiting"])
    largest = max(flow.calls(), key=lambda call: len(call["brief"].encode()))
    print(f"largest of {len(flow.calls())} briefs: {len(largest['brief'].encode())} bytes, in {largest['stage']}")


if __name__ == "__main__":
    for way in (conducted, unattended):
        with tempfile.TemporaryDirectory() as folder:
            flow = Flow(Path(folder)).create()
            try:
                way(flow, sys.argv[1] if sys.argv[1:] else "feature")
            finally:
                flow.close()
