"""Writes a suite's results as Markdown tables, padded so that they read well on a terminal."""

from .model import STALL_RANKS, Result, Suite, SuiteResults, stalls_of
from .ratios import Ratios, suite_ratios


def table(rows: list[list[str]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = (
        " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in [rows[0], rule, *rows[1:]]
    )
    return "".join(f"| {line} |\n" for line in lines)


def figures(result: Result) -> str:
    if result.failure:
        return f"FAILED ({result.failure})"
    digits = 2 if result.wall_seconds < 0.01 else 0
    wall, cpu = 1000 * result.wall_seconds, 1000 * result.cpu_seconds
    return f"{wall:.{digits}f} / {cpu:4.{digits}f} / {result.peak_mib:5.1f}"


def figures_table(suite: Suite, results: SuiteResults) -> str:
    names = [c.name for c in suite.contenders if any(c.name in row for row in results.values())]
    rows = [
        [workload, *(figures(row[name]) if name in row else "-" for name in names)]
        for workload, row in results.items()
    ]
    return table([[suite.legend, *names], *rows])


def ratios_table(columns: list[Ratios], workloads: list[str]) -> str:
    def cell(column: Ratios, workload: str) -> str:
        return f"{column.by_workload[workload]:.2f}" if workload in column.by_workload else "-"

    def mean(column: Ratios) -> str:
        count = len(column.by_workload)
        partial = f" ({count} of {len(workloads)})" if count < len(workloads) else ""
        return f"{column.mean:.2f}{partial}"

    rows = [["ratio", *(column.title for column in columns)]]
    rows += [[name, *(cell(column, name) for column in columns)] for name in workloads]
    if len(workloads) > 1:
        rows.append(["**geometric mean**", *map(mean, columns)])
        rows.append(["**worst**", *(f"{column.worst:.2f}" for column in columns)])
    return table(rows)


def stalls_table(stalls: dict[str, list[float]]) -> str:
    rows = [[name, *(f"{ms:.2f}" for ms in ranks)] for name, ranks in stalls.items()]
    return table([["ms", *STALL_RANKS], *rows])


def section(suite: Suite, results: SuiteResults) -> str:
    parts = [f"### {suite.name}\n", figures_table(suite, results)]
    if columns := suite_ratios(suite, results):
        parts.append(ratios_table(columns, list(results)))
    if stalls := stalls_of(results):
        parts.append(stalls_table(stalls))
    return "\n".join(parts)
