#!/usr/bin/env python3
"""Draws docs/performance.svg from the first two tables of speed-ups in docs/performance.md."""

import math
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LABELS, PANEL, DECADE, ROW, TOP = 150, 400, 110, 24, 36
COLOURS = ["#3b6fb6", "#3f8f4f"]


@dataclass(frozen=True)
class Table:
    heading: str
    gains: dict[str, float]


def read_tables(text: str) -> list[Table]:
    tables: list[Table] = []
    heading, is_inside = "", False
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if line.startswith("#"):
            heading = line.lstrip("# ")
        if cells[-1] == "Speed-up":
            tables.append(Table(heading, {}))
        elif is_inside and line.startswith("| "):
            tables[-1].gains[cells[0]] = float(cells[-1])
        is_inside = cells[-1] == "Speed-up" or (is_inside and line.startswith("|"))
    return tables


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def panel(table: Table, left: float, colour: str) -> list[str]:
    """Bars on a logarithmic axis, which start at 1."""
    bottom = TOP + ROW * len(table.gains)
    parts = [text(left, 20, table.heading)]
    for power in range(3):
        x = left + power * DECADE
        parts.append(f'<path d="M{x} {TOP}V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, bottom + 16, f"{10**power}x", "middle"))
    for row, gain in enumerate(table.gains.values()):
        y, end = TOP + row * ROW + 4, left + math.log10(gain) * DECADE
        parts.append(f'<path d="M{left} {y}H{end:.1f}v{ROW - 8}H{left}z" fill="{colour}"/>')
        parts.append(text(max(left, end) + 5, y + 13, f"{gain:.3g}x"))
    return parts


def main() -> None:
    tables = read_tables((DOCS / "performance.md").read_text())[: len(COLOURS)]
    names = list(tables[0].gains)
    parts = [text(LABELS - 10, TOP + row * ROW + 17, name, "end") for row, name in enumerate(names)]
    for index, (table, colour) in enumerate(zip(tables, COLOURS, strict=True)):
        parts += panel(table, LABELS + index * PANEL, colour)
    size = f'width="{LABELS + len(tables) * PANEL - 60}" height="{TOP + ROW * len(names) + 28}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    (DOCS / "performance.svg").write_text("\n".join([opening, background, *parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
