"""Makes the worktree's .venv for a bare `pip install`: it sees all that this Python has, and takes the installs.

It runs in the project's interpreter, which may be old.
"""

import os
import site
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    folder = Path(os.environ["SWARM_TREE"], ".venv")
    has_pip = find_spec("pip") is not None
    venv.create(folder, symlinks=True, with_pip=not has_pip)
    inherited = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
    packages = folder / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    # Named to be read last, so that what is installed here comes first. sitecustomize knows the name.
    (packages / "~inherited.pth").write_text("".join(f"import site; site.addsitedir({p!a})\n" for p in inherited))
    for name in ("pip", "pip3") if has_pip else ():
        (folder / "bin" / name).write_text('#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n')
        (folder / "bin" / name).chmod(0o755)
