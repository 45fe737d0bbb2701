from collections.abc import Iterable


def table(title: str, heads: str, rows: Iterable[Iterable[object]]) -> str:
    columns = heads.split(", ")
    cells = [columns, ["---"] * len(columns), *([str(cell).replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join([title, "", *(f"| {' | '.join(row)} |" for row in cells)]).strip()
