"""Gets ready to measure: the peers' packages, the library and the workloads written in C."""

import os
import subprocess
from pathlib import Path

from .model import PROJECT, SOURCES, Suite
from .suites import library_folder


def install_packages(suites: list[Suite]) -> None:
    lists = [f"bench-{suite.name}" for suite in suites]
    subprocess.run([str(PROJECT / "tools/install-packages"), "build", *lists], check=True)


def build_library(build: Path) -> None:
    subprocess.run([str(PROJECT / "tools/build"), str(build)], check=True)


def workload_folder(build: Path) -> Path:
    return build / "workloads"


def build_workloads(suites: list[Suite], build: Path) -> None:
    """A workload that fails to build does not stop the rest: its runs are reported as failed."""
    folder = workload_folder(build)
    folder.mkdir(parents=True, exist_ok=True)
    targets = {
        workload.command[0].format(binaries=contender.binaries)
        for suite in suites
        for workload in suite.workloads
        for contender in suite.contenders
        if workload.command[0].startswith("{binaries}")
    }
    make = ["make", "-s", f"-j{os.cpu_count()}", "-f", str(SOURCES / "workloads.mk")]
    make.append(f"CGC_LIBDIR={library_folder(build)}")
    subprocess.run([*make, "measure"], cwd=folder, check=True)
    subprocess.run([*make, "-k", "measure", *sorted(targets)], cwd=folder, check=False)
