"""A Makefile's `test` or `check` target."""

import re

from swarm.toolchains.folder import Folder, Toolchain

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")  # in the order that make tries them
RULE = re.compile(r"^([^\s#:=][^#:=\n]*)::?(?![:=])", re.MULTILINE)


def detect(folder: Folder) -> Toolchain | None:
    text = next((folder.text(name) for name in MAKEFILES if name in folder), "")
    targets = {target for names in RULE.findall(text) for target in names.split()}
    for target in ("test", "check"):
        if target in targets:
            # Unless it is phony, a folder of the same name makes the target up to date, and nothing runs.
            phony = re.search(rf"^\.PHONY\s*:.*\s{target}(\s|$)", text, re.MULTILINE)
            masked = not phony and folder.below(target).files
            return Toolchain(None, (f"make -B {target}" if masked else f"make {target}",))
    return None
