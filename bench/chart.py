"""The figures as bars, each scaled to its target."""

from html import escape

LEFT, TARGET, ROW = 330, 300, 22


def chart(figures):
    height = ROW * (len(figures) + 2)
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT + TARGET}" y="15" text-anchor="middle">target</text>',
    ]
    for row, figure in enumerate(figures, 1):
        width, y = min(figure.value / figure.limit, 1.3) * TARGET, row * ROW
        colour = "#2a7f62" if figure.value <= figure.limit else "#c0392b"
        parts.append(
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(figure.name)}</text>'
            f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>'
            f'<text x="{LEFT + 6}" y="{y + 13}" fill="white">{figure.value:.2f}</text>'
        )
    parts.append(f'<path d="M{LEFT + TARGET} 19V{height - ROW}" stroke="#333" stroke-dasharray="3"/>')
    size = f'width="{LEFT + TARGET * 1.35:.0f}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
