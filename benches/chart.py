"""Draws docs/performance.svg from the tables in docs/performance.md."""

import math
from html import escape
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
TIMES = "\N{MULTIPLICATION SIGN}"
# The section that holds each table, the column to draw, and its title.
PANELS = [
    ("Whole jobs on a GPU", "Ours / PyOpenCL", "Whole jobs: speed-up on PyOpenCL, on a GPU"),
    ("C, on a CPU", "Speed-up on Intel's", "Single calls: speed-up on Intel's dpctl, on a CPU"),
]
WIDTH, ROW, AXIS, DECADE = 760, 18, 300, 110


def speed_ups(page: str, section: str, column: str) -> list[tuple[str, float]]:
    """A column of the section's first table. One that gives our time over theirs is inverted."""
    text = page.split(f"## {section}\n")[1].split("\n#")[0]
    header, _, *rows = [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if line.startswith("|")
    ]
    power = -1 if column.startswith("Ours /") else 1
    return [(row[0], float(row[header.index(column)].rstrip(TIMES)) ** power) for row in rows]


def draw(page: str) -> str:
    shapes, y = [], 0
    for section, column, title in PANELS:
        y += 2 * ROW
        shapes.append(f'<text x="12" y="{y - 10}" font-weight="bold">{escape(title)}</text>')
        for name, ratio in speed_ups(page, section, column):
            length = DECADE * math.log10(ratio)
            label = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"
            colour = "#2a6fb0" if ratio >= 1 else "#c2571a"
            shapes += [
                f'<text x="{AXIS - 24}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{AXIS + min(length, 0):.1f}" y="{y + 2}" '
                f'width="{max(abs(length), 1):.1f}" height="{ROW - 5}" fill="{colour}"/>',
                f'<text x="{AXIS + max(length, 0) + 6:.1f}" y="{y + 13}">{label}{TIMES}</text>',
            ]
            y += ROW
    shapes.append(f'<text x="{AXIS}" y="{y + ROW}" fill="#666">Logarithmic scale</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 2 * ROW}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )


if __name__ == "__main__":
    chart = draw((DOCS / "performance.md").read_text(encoding="utf-8"))
    (DOCS / "performance.svg").write_text(chart, encoding="utf-8")
