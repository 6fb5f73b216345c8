"""All the results of one invocation, with how they were taken, as Markdown, JSON or a chart."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import chart, tables
from .model import Result, Sample, Suite, SuiteResults, stalls_of
from .ratios import suite_ratios


def describe_conditions(scale: float, runs: int) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    tuning = [f"{k}={v}" for k, v in sorted(os.environ.items()) if k.startswith(("CGC_", "GC_"))]
    return "; ".join(
        [
            f"Median of {runs} at scale {scale:g}",
            f"{len(os.sched_getaffinity(0))} CPUs, {model[1] if model else platform.machine()}",
            f"Linux {platform.release().split('-')[0]}, {' '.join(platform.libc_ver())}",
            *tuning,
        ]
    )


@dataclass
class Report:
    suites: list[Suite]
    conditions: list[str] = field(default_factory=list)
    results: dict[str, SuiteResults] = field(default_factory=dict)

    def add(self, suite: str, workload: str, row: dict[str, Result]) -> None:
        self.results.setdefault(suite, {}).setdefault(workload, {}).update(row)

    def measured(self) -> list[tuple[Suite, SuiteResults]]:
        return [(s, self.results[s.name]) for s in self.suites if s.name in self.results]

    def failures(self) -> list[tuple[str, str, str]]:
        """Workload, contender and cause."""
        return [
            (workload, contender, result.failure)
            for _, results in self.measured()
            for workload, row in results.items()
            for contender, result in row.items()
            if result.failure
        ]

    def markdown(self) -> str:
        return "\n".join(
            [
                *(tables.section(suite, results) for suite, results in self.measured()),
                *(f"{line}.\n" for line in self.conditions),
                "For speed, higher is better. For time, CPU and memory, lower is better.\n",
            ]
        )

    def svg(self) -> str:
        if list(self.results) == ["pauses"]:
            return chart.draw_stalls(stalls_of(self.results["pauses"]))
        return chart.draw([(s.name, list(r), suite_ratios(s, r)) for s, r in self.measured()])

    def json(self) -> str:
        ratios = {
            suite.name: {
                each.title: {"mean": each.mean, "worst": each.worst, "workloads": each.by_workload}
                for each in suite_ratios(suite, results)
            }
            for suite, results in self.measured()
        }
        document = {"conditions": self.conditions, "ratios": ratios, "results": self.results}
        return json.dumps(document, indent=1, default=asdict) + "\n"

    def load(self, file: Path) -> None:
        """Adds saved results. They replace any for the same workload and contender."""
        try:
            document = json.loads(file.read_bytes())
            self.conditions = list(dict.fromkeys(self.conditions + document["conditions"]))
            for suite, results in document["results"].items():
                for workload, row in results.items():
                    for contender, saved in row.items():
                        samples = [Sample(**sample) for sample in saved["samples"]]
                        self.add(suite, workload, {contender: Result(samples, saved["failure"])})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{file} was not written by --json: {error}") from None
