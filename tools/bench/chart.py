# SPDX-License-Identifier: GPL-2.0
"""The ratios as bars in SVG, on a logarithmic scale about 1."""

import html
import math

from .results import Comparison

LABELS, WIDTH, ROW, TOP = 290, 800, 24, 50
TICKS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)
COLOURS = ("#1f6fb2", "#e08a1e")


def _x(ratio: float) -> float:
    low, high = math.log(TICKS[0]), math.log(TICKS[-1])
    share = (min(max(math.log(ratio), low), high) - low) / (high - low)
    return round(LABELS + share * (WIDTH - LABELS - 20), 1)


def _text(x: float, y: float, text: str, anchor: str, colour: str = "#222") -> str:
    return (
        f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{html.escape(text)}</text>'
    )


def _line(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def draw(comparisons: list[Comparison]) -> str:
    bottom = TOP + ROW * len(comparisons)
    parts = [_text(LABELS - 10, 18, "Their cost over Planar's; black is the target", "end")]
    for index, name in enumerate(comparisons[0].ratios):
        parts.append(_text(LABELS + 20 + 120 * index, 18, f"■ {name}", "start", COLOURS[index]))
    for tick in TICKS:
        parts += [
            _line(_x(tick), TOP, bottom, "#ddd"),
            _text(_x(tick), TOP - 8, f"{tick:g}", "middle"),
        ]
    for row, each in enumerate(comparisons):
        y = TOP + ROW * row
        parts.append(_text(LABELS - 10, y + 16, each.work, "end"))
        for index, ratio in enumerate(each.ratios.values()):
            path = f"M{_x(1)} {y + 8 + 8 * index}H{_x(ratio)}"
            parts.append(f'<path d="{path}" stroke="{COLOURS[index]}" stroke-width="7"/>')
        parts.append(_line(_x(each.factor), y + 2, y + ROW - 2, "#000", 2))
    size = f'width="{WIDTH}" height="{bottom + 10}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])
