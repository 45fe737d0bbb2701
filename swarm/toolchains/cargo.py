"""Rust, built by Cargo."""

import re

from swarm.toolchains.folder import MOST_FILES_READ, Folder, Toolchain
from swarm.toolchains.paths import is_test_file

_TEST_OR_DOCTEST = re.compile(r"#\[(\w+::)*test\b|#\[cfg\(test\)\]|//[/!] ?```(rust)?\s*$", re.MULTILINE)


def detect(folder: Folder) -> Toolchain | None:
    if "Cargo.toml" not in folder:
        return None
    sources = folder.own(".rs")
    tested = any(map(is_test_file, sources)) or any(
        _TEST_OR_DOCTEST.search(folder.text(path)) for path in sources[:MOST_FILES_READ]
    )
    manifest = folder.data("Cargo.toml")
    # With a package at the root, plain `cargo test` leaves out the other members.
    everything = "workspace" in manifest and "default-members" not in str(manifest["workspace"])
    check = "cargo test --workspace" if everything else "cargo test"
    # Fetching would write a lock file where there is none.
    return Toolchain("cargo fetch --locked" if "Cargo.lock" in folder else None, (check,) if tested else ())
