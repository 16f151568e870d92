#!/usr/bin/env python3
"""Draws speed against size from a benchmark's JSON: chart.py bench.json > bench.svg"""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

WIDTH, HEIGHT = 960, 430
PLOT_WIDTH, PLOT_HEIGHT, PLOT_TOP = 390, 290, 50
COLOURS = {"sortd": "#0b62d6", "cub": "#d9730d", "vqsort": "#5f6b76"}

Points = dict[int, float]  # from the count's logarithm to billions of keys a second


@dataclass(frozen=True)
class Series:
    label: str
    sorter: str
    place: str
    key_type: str = "u64"


@dataclass(frozen=True)
class Panel:
    title: str
    left: int
    logarithmic: bool
    series: list[Series]


PANELS = [
    Panel(
        "Keys in GPU memory",
        65,
        False,
        [
            Series("sortd, u32", "sortd", "resident", "u32"),
            Series("CUB, u32", "cub", "resident", "u32"),
            Series("sortd, u64", "sortd", "resident"),
            Series("CUB, u64", "cub", "resident"),
        ],
    ),
    Panel(
        "u64 keys in host memory, round trip included",
        545,
        True,
        [
            Series("sortd, shared buffer", "sortd", "pinned"),
            Series("CUB, pinned memory", "cub", "pinned"),
            Series("VQSort, one core", "vqsort", "ordinary"),
        ],
    ),
]


def points_of(series: Series, report: Any) -> Points:
    wanted = (series.sorter, series.place, series.key_type)
    return {
        work["bits"]: work["keys_per_s"] / 1e9
        for row in report["rows"]
        if row["name"].startswith(("sizes/", "local/"))
        for work in (row.get("ours"), row.get("peer"))
        if work and (work["sorter"], work["place"], work["key_type"]) == wanted
    }


def speed_ticks(speeds: list[float], *, logarithmic: bool) -> list[float]:
    if logarithmic:
        low, high = math.floor(math.log10(min(speeds))), math.floor(math.log10(max(speeds))) + 1
        return [10.0**power for power in range(low, high + 1)]
    unit = 10.0 ** math.floor(math.log10(max(speeds) / 7))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * 7 >= max(speeds))
    return [step * i for i in range(math.ceil(max(speeds) / step) + 1)]


def text(x: float, y: float, content: str, anchor: str = "middle", extra: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {extra}>{content}</text>'


def line(corners: list[tuple[float, float]], style: str) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
    return f'<polyline points="{points}" fill="none" {style}/>'


def draw_panel(panel: Panel, report: Any) -> Iterator[str]:
    middle, bottom = panel.left + PLOT_WIDTH / 2, PLOT_TOP + PLOT_HEIGHT
    yield text(middle, PLOT_TOP - 22, panel.title, extra='font-size="15" font-weight="bold"')
    curves = [(series, points) for series in panel.series if (points := points_of(series, report))]
    if not curves:
        yield text(middle, PLOT_TOP + PLOT_HEIGHT / 2, "not measured")
        return

    sizes = sorted({bits for _, points in curves for bits in points})
    speeds = [speed for _, points in curves for speed in points.values()]
    ticks = speed_ticks(speeds, logarithmic=panel.logarithmic)

    def x_of(bits: int) -> float:
        return panel.left + PLOT_WIDTH * (bits - sizes[0]) / max(sizes[-1] - sizes[0], 1)

    def y_of(speed: float) -> float:
        if panel.logarithmic:
            return bottom - PLOT_HEIGHT * math.log(speed / ticks[0], ticks[-1] / ticks[0])
        return bottom - PLOT_HEIGHT * speed / ticks[-1]

    for speed in ticks:
        y = y_of(speed)
        yield line([(panel.left, y), (panel.left + PLOT_WIDTH, y)], 'stroke="#e1e4e8"')
        yield text(panel.left - 8, y + 4, f"{speed:g}", "end")
    for bits in range(sizes[0], sizes[-1] + 1, 2):
        yield text(
            x_of(bits) - 6, bottom + 22, f'2<tspan dy="-5" font-size="9">{bits}</tspan>', "start"
        )
    yield text(middle, bottom + 44, "keys in a sort")
    turned = f'transform="translate({panel.left - 46} {PLOT_TOP + PLOT_HEIGHT / 2}) rotate(-90)"'
    yield text(0, 0, "billion keys a second", extra=turned)

    for index, (series, points) in enumerate(curves):
        colour = COLOURS[series.sorter]
        dashes = ' stroke-dasharray="6 4"' if series.key_type == "u32" else ""
        style = f'stroke="{colour}" stroke-width="2"{dashes}'
        corners = [(x_of(bits), y_of(speed)) for bits, speed in sorted(points.items())]
        yield line(corners, style)
        yield from (
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{colour}"/>' for x, y in corners
        )
        legend_y = PLOT_TOP + 16 + 18 * index
        yield line([(panel.left + 8, legend_y), (panel.left + 34, legend_y)], style)
        yield text(panel.left + 40, legend_y + 4, series.label, "start")


def draw(report: Any) -> str:
    caption = f"Uniform keys, medians. {report['device']}, {report['cores']} CPU cores."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}">',
        "<title>Sorting speed against size, for sortd and its peers</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        '<g font-family="sans-serif" font-size="12" fill="#24292f">',
        *(part for panel in PANELS for part in draw_panel(panel, report)),
        text(WIDTH / 2, HEIGHT - 16, escape(caption)),
        "</g></svg>\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.stdout.write(draw(json.loads(Path(sys.argv[1]).read_text())))
