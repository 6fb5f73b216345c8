"""Turns results into ratios: one for each workload, their geometric mean and the worst."""

from dataclasses import dataclass
from statistics import geometric_mean

from .model import Comparison, Metric, Result, Suite, SuiteResults


@dataclass(frozen=True)
class Ratios:
    comparison: Comparison
    # The references that were run.
    references: list[str]
    # Workloads on which the subject or every reference failed are absent.
    by_workload: dict[str, float]

    @property
    def title(self) -> str:
        subject = "" if self.comparison.subject == "cgc" else f"{self.comparison.subject} "
        reference = "fastest peer" if len(self.references) > 1 else self.references[0]
        return f"{subject}{self.comparison.metric.value} vs {reference}"

    @property
    def mean(self) -> float:
        return geometric_mean(self.by_workload.values())

    @property
    def worst(self) -> float:
        pick = min if self.comparison.metric is Metric.SPEED else max
        return pick(self.by_workload.values())


def ratio(metric: Metric, subject: Result, reference: Result) -> float:
    return {
        Metric.SPEED: reference.wall_seconds / subject.wall_seconds,
        Metric.TIME: subject.wall_seconds / reference.wall_seconds,
        Metric.CPU: subject.cpu_seconds / reference.cpu_seconds,
        Metric.MEMORY: subject.peak_mib / reference.peak_mib,
    }[metric]


def compare(comparison: Comparison, results: SuiteResults) -> Ratios:
    by_workload = {}
    for workload, row in results.items():
        good = {name: result for name, result in row.items() if not result.failure}
        references = [good[name] for name in comparison.references if name in good]
        if references and comparison.subject in good:
            fastest = min(references, key=lambda result: result.wall_seconds)
            by_workload[workload] = ratio(comparison.metric, good[comparison.subject], fastest)
    run = [name for name in comparison.references if any(name in row for row in results.values())]
    return Ratios(comparison, run, by_workload)


def suite_ratios(suite: Suite, results: SuiteResults) -> list[Ratios]:
    """Those of the suite's comparisons that the results allow, each title once."""
    columns = (compare(comparison, results) for comparison in suite.comparisons)
    return list({column.title: column for column in columns if column.by_workload}.values())
