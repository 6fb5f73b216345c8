"""What a benchmark is made of: workloads, the contenders that run them, and the results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from statistics import median

SOURCES = Path(__file__).resolve().parent.parent
PROJECT = SOURCES.parent


@dataclass(frozen=True)
class Workload:
    """`command` and `environment` may name the {scale}, the same in whole {thousandths}, the
    folder of {sources} and the contender's folder of {binaries}."""

    name: str
    command: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)
    # Writes input files into the folder where the command will run, given the scale.
    prepare: Callable[[Path, float], None] | None = None
    # For a server: talks to it, given its folder, and stops it.
    client: Callable[[Path], None] | None = None
    # The file that all contenders must agree on. Without one, the lines that start "checksum".
    output: str | None = None
    silent: bool = False
    # It prints "measured SECONDS CPU_SECONDS KIB", and those stand for the whole process's figures.
    measures_itself: bool = False
    # Samples for each run asked for. Very short workloads need many.
    repeats: int = 1
    opt_in: bool = False


@dataclass(frozen=True)
class Contender:
    name: str
    environment: Mapping[str, str] = field(default_factory=dict)
    prefix: tuple[str, ...] = ()
    suffix: tuple[str, ...] = ()
    # The folder that holds its copy of the workloads written in C.
    binaries: str = "malloc"
    # The file from our build that it runs on. A peer has none.
    product: Path | None = None
    opt_in: bool = False
    most_runs: int | None = None


class Metric(Enum):
    """Speed is the reference's wall time over the subject's; the rest are the other way up."""

    SPEED = "speed"
    TIME = "time"
    CPU = "CPU"
    MEMORY = "memory"


@dataclass(frozen=True)
class Comparison:
    """With several references, each workload is compared with the fastest on it."""

    metric: Metric
    references: tuple[str, ...]
    subject: str = "cgc"


@dataclass(frozen=True)
class Suite:
    name: str
    workloads: list[Workload]
    contenders: list[Contender]
    comparisons: list[Comparison]
    legend: str = "wall ms / CPU ms / peak MiB"


@dataclass(frozen=True)
class Sample:
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float
    checksum: str
    # One for each of STALL_RANKS, from a workload that prints them after the word "stalls".
    stalls_ms: Sequence[float] = ()


@dataclass
class Result:
    """One contender on one workload. If any run failed, no figure is shown."""

    samples: list[Sample] = field(default_factory=list)
    failure: str | None = None

    @property
    def wall_seconds(self) -> float:
        return median(sample.wall_seconds for sample in self.samples)

    @property
    def cpu_seconds(self) -> float:
        return median(sample.cpu_seconds for sample in self.samples)

    @property
    def peak_mib(self) -> float:
        return median(sample.peak_mib for sample in self.samples)

    @property
    def stalls_ms(self) -> list[float]:
        return [median(rank) for rank in zip(*(sample.stalls_ms for sample in self.samples))]


STALL_RANKS = ("longest stall", "10th longest", "100th", "1000th")

# By workload, then by contender.
SuiteResults = dict[str, dict[str, Result]]


def stalls_of(results: SuiteResults) -> dict[str, list[float]]:
    return {
        f"{workload}, {contender}": result.stalls_ms
        for workload, row in results.items()
        for contender, result in row.items()
        if not result.failure and result.stalls_ms
    }
