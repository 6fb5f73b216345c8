"""Gets ready to measure: the peers' packages, the library and the workloads written in C."""

import os
import subprocess
import sys
from pathlib import Path

from .model import PROJECT, SOURCES, Suite
from .suites import library_folder

TOOLCHAIN = "build-essential autoconf automake pkg-config libunwind-dev"
ALLOCATORS = "libmimalloc2.0 libjemalloc2 libtcmalloc-minimal4"
BATCH_PROGRAMS = "python3 lua5.4 sqlite3 jq"
PACKAGES = {
    "collector": "libgc-dev",
    "allocator": ALLOCATORS,
    "programs": f"{ALLOCATORS} {BATCH_PROGRAMS} redis-server",
    "startup": ALLOCATORS,
    "leaks": f"{BATCH_PROGRAMS} heaptrack liblsan0 valgrind",
    "clients": "guile-3.0 ecl neko poke w3m",
}


def install_packages(suites: list[Suite]) -> None:
    wanted = " ".join([TOOLCHAIN, *(PACKAGES[suite.name] for suite in suites)]).split()
    query = ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package}\n"]
    states = subprocess.check_output(query, text=True).splitlines()
    if missing := sorted({name for name in wanted if f"installed {name}" not in states}):
        apt = [*(["sudo"] if os.geteuid() else []), "apt-get"]
        for step in (["update"], ["install", "-y", "--no-install-recommends", *missing]):
            subprocess.run(apt + step, stdout=sys.stderr, check=True)


def build_library(build: Path) -> None:
    build.mkdir(parents=True, exist_ok=True)
    steps = [["make", "-s", f"-j{os.cpu_count()}"]]
    if not (build / "Makefile").exists():
        steps = [["autoreconf", "-i", str(PROJECT)], [str(PROJECT / "configure"), "-q"], *steps]
    for step in steps:
        subprocess.run(step, cwd=build, stdout=sys.stderr, check=True)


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
