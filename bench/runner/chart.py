"""Draws speed ratios, with a panel for each suite, or stalls: SVG bars on a logarithmic axis."""

from collections.abc import Sequence
from html import escape
from math import ceil, floor, log

from .model import STALL_RANKS, Metric
from .ratios import Ratios

WIDTH, PLOT_LEFT, PLOT_RIGHT = 760, 190, 710
BAR, GAP, LINE = 11, 6, 20
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")
MEAN = "geometric mean"


class Chart:
    """Bars start at `origin`."""

    def __init__(self, values: list[float], origin: float = 1, unit: str = "x") -> None:
        self.base = 2 if unit == "x" else 10
        self.lowest = floor(log(min(values + [0.5]), self.base) + 1e-9)
        self.highest = ceil(log(max(values + [2]), self.base))
        self.origin, self.unit = origin, unit
        self.shapes: list[str] = []
        self.y = 0

    def x(self, value: float) -> float:
        share = max(log(value, self.base) - self.lowest, 0) / (self.highest - self.lowest)
        return PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)

    def text(self, x: float, y: float, words: str, style: str = "") -> None:
        self.shapes.append(f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>')

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
        self.shapes.append(f'<rect {place} fill="{colour}"/>')

    def heading(self, suite: str, titles: Sequence[str]) -> None:
        self.y += 2 * LINE
        self.text(10, self.y, suite, 'font-size="16" font-weight="bold"')
        for title, colour in zip(titles, COLOURS):
            self.box(PLOT_LEFT, self.y - BAR + 1, BAR, BAR, colour)
            self.text(PLOT_LEFT + BAR + GAP, self.y, title)
            self.y += LINE

    def axis(self, height: int) -> None:
        for power in range(self.lowest, self.highest + 1):
            value = self.base**power
            self.text(self.x(value), self.y, f"{value:g}{self.unit}", 'text-anchor="middle"')
            colour = "#333" if value == self.origin else "#ddd"
            self.box(self.x(value), self.y + GAP, 1, height, colour)
        self.y += 2 * GAP

    def row(self, label: str, ratios: Sequence[float | None]) -> None:
        style = 'text-anchor="end"' + (' font-weight="bold"' if label == MEAN else "")
        self.text(PLOT_LEFT - 40, self.y + len(ratios) * BAR / 2 + 4, label, style)
        for ratio, colour in zip(ratios, COLOURS):
            left, right = sorted((self.x(self.origin), self.x(ratio or self.origin)))
            self.box(left, self.y, right - left, BAR - 1, colour)
            value = f"{ratio:.2f}" if ratio else "no result"
            self.text(right + 4, self.y + BAR - 2, value, 'font-size="10"')
            self.y += BAR
        self.y += GAP

    def panel(self, suite: str, workloads: list[str], columns: list[Ratios]) -> None:
        self.heading(suite, [column.title for column in columns])
        self.axis((len(workloads) + 1) * (len(columns) * BAR + GAP) + GAP)
        for workload in workloads:
            self.row(workload, [column.by_workload.get(workload) for column in columns])
        self.row(MEAN, [column.mean for column in columns])

    def svg(self, title: str) -> str:
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {self.y + LINE}"'
                f' width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#222">',
                f"<title>{title}</title>",
                '<rect width="100%" height="100%" fill="#fff"/>',
                *self.shapes,
                "</svg>\n",
            ]
        )


def draw(panels: list[tuple[str, list[str], list[Ratios]]]) -> str:
    """Each panel is a suite's name, its workloads and its ratios."""
    speeds = {
        suite: [column for column in columns if column.comparison.metric is Metric.SPEED]
        for suite, _, columns in panels
    }
    chart = Chart([r for each in speeds.values() for c in each for r in c.by_workload.values()])
    for suite, workloads, _ in panels:
        if speeds[suite]:
            chart.panel(suite, workloads, speeds[suite])
    return chart.svg("Speed of cgc against its peers; further right is faster")


def draw_stalls(stalls: dict[str, list[float]]) -> str:
    least = 0.1
    shown = {name: [max(ms, 0.001) for ms in ranks] for name, ranks in stalls.items()}
    chart = Chart([least, max(ranks[0] for ranks in shown.values())], least, " ms")
    chart.heading("stalls", STALL_RANKS)
    chart.axis(len(shown) * (len(STALL_RANKS) * BAR + GAP) + GAP)
    for name, ranks in shown.items():
        chart.row(name, ranks)
    return chart.svg("Stalls that the program sees; shorter is better")
