from pathlib import Path

from docs.generate import files

for name, text in files().items():
    (Path(__file__).parents[1] / name).write_text(text)
