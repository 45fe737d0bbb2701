"""The project's reference files, which agents are given by path."""

import os
from pathlib import Path

from swarm.catalog.files import PROJECT, walk


def find_knowledge(checkout: Path) -> tuple[list[str], list[str]]:
    """The readable files, from the repository's root, and a warning for each of the others."""
    paths, warnings = [], []
    for path in walk(checkout / PROJECT / "knowledge"):
        file = path.relative_to(checkout).as_posix()
        if file != file.encode(errors="replace").decode():
            warnings.append(f"{file!a} is left out: its name is not UTF-8.")
        elif os.access(path, os.R_OK) and path.is_file():
            paths.append(file)
        else:
            warnings.append(f"{file} can't be read, and is left out.")
    return paths, warnings
