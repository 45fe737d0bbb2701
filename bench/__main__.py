"""`python -m bench [ROW]...` prints a Markdown table. With no row named it runs them all, and draws the chart."""

import os
import sys
from pathlib import Path

from bench.chart import chart
from bench.interfaces import interfaces
from bench.peer import peer
from bench.rows import ROWS

rows, figures = ROWS | {"peer": peer, "interfaces": interfaces}, {}
if strangers := set(sys.argv[1:]) - set(rows):
    sys.exit(f"There is no row {', '.join(strangers)}. Choose from: {', '.join(rows)}.")
print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n\n| Work | Figure | Target | Basis |\n|---|--:|--:|---|")
for name in sys.argv[1:] or rows:
    for figure in rows[name]():
        figures[figure] = name
        print(f"| {figure.name} | {figure.value:.2f} | {figure.limit:.3g} | {figure.basis} |", flush=True)
if not sys.argv[1:]:
    targets = [figure for figure, row in figures.items() if row in ROWS]
    (Path(__file__).parents[1] / "docs/images/speed.svg").write_text(chart(targets))
sys.exit(any(figure.value > figure.limit for figure in figures))
