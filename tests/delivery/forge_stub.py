"""Stands in for gh 2.102 and glab 1.91: `forge_stub.py STATE REMOTE PROGRAM ARGUMENT...`.

It takes only flags that those programs' --help lists, and demands those without which they would prompt.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

# A leading ! marks a flag that is needed. `id` is the request's number.
FLAGS = {
    "gh pr list": "--head --base --state !--json",
    "gh pr create": "!--head --base !--title !--body-file",
    "gh pr edit": "id --title !--body-file",
    "glab mr list": "--source-branch --target-branch !--output",
    "glab mr create": "!--source-branch --target-branch --head !--title !--description !--yes",
    "glab mr update": "id --title !--description --yes",
}


def parse(command, arguments):
    parser = argparse.ArgumentParser(command, allow_abbrev=False)
    for flag in ("--repo", *FLAGS[command].split()):
        name = flag.lstrip("!")
        options = {"type": int} if name == "id" else {"required": flag != name}
        parser.add_argument(name, **options, action="store_true" if name == "--yes" else "store")
    return vars(parser.parse_args(arguments))


def as_listed(number, request, fields):
    url = f"{request['repo']}/requests/{number}"
    if fields:
        known = {"number": number, "url": url, "isCrossRepository": request["fork"]}
        return {field: known[field] for field in fields.split(",")}
    return {"iid": number, "web_url": url, "source_project_id": 1 + request["fork"], "target_project_id": 1}


def main(state, remote, program, noun, verb, *arguments):
    given = parse(f"{program} {noun} {verb}", arguments)
    if program == "gh":
        assert re.fullmatch(r"([^/]+/){1,2}[^/]+", given["repo"]), "expected [HOST/]OWNER/REPO"
        given["repo"] = f"https://{given['repo']}"
    requests = json.loads(Path(state).read_text())
    branch = given.get("source_branch") or given.get("head")
    body = sys.stdin.read() if given.get("body_file") == "-" else given.get("description")
    matching = {number: one for number, one in enumerate(requests, 1) if one["branch"] == branch}
    if verb == "list":
        print(json.dumps([as_listed(number, one, given.get("json")) for number, one in matching.items()]))
    elif verb == "create":
        target = given.get("base") or given.get("target_branch")
        assert subprocess.check_output(["git", "-C", remote, "rev-list", f"{target}..{branch}"]), "no commits"
        assert all(one["fork"] for one in matching.values()), "a request for this branch exists"
        made = {"program": program, "branch": branch, "target": target, "body": body, "fork": False}
        requests.append(made | {"repo": given["repo"], "title": given["title"]})
        print(f"{given['repo']}/requests/{len(requests)}")
    else:
        requests[given["id"] - 1]["body"] = body
    Path(state).write_text(json.dumps(requests))


if __name__ == "__main__":
    main(*sys.argv[1:])
