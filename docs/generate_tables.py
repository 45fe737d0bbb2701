"""Prints stage-tables.md."""

from docs.generate import files

print(files()["stage-tables.md"], end="")
