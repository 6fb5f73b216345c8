"""The command line: chooses what to run, runs it and writes the reports."""

import argparse
import signal
import subprocess
import sys
from dataclasses import replace
from fnmatch import fnmatchcase
from math import inf
from pathlib import Path
from typing import TypeVar

from . import build
from .measure import Settings, measure, prepare_folder, shell_command
from .model import PROJECT, Contender, Suite, Workload
from .report import Report, describe_conditions
from .suites import all_suites

Choice = TypeVar("Choice", Workload, Contender)


def positive(text: str) -> float:
    if not 0 < float(text) < inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def count(text: str) -> int:
    return int(positive(str(int(text))))


def name_list(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",")]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description="Measure cgc beside its peers, and print Markdown tables.",
        epilog="NAMES are separated by commas and may hold wildcards; 'threads' also selects "
        "'threads-4'. The exit status is 1 if a run failed or gave the wrong output.",
    )
    add = parser.add_argument
    add("suites", nargs="*", type=str.lower, metavar="SUITE", help="default: all; see --list")
    for flags in (("-w", "--workloads"), ("-c", "--contenders")):
        add(*flags, type=name_list, action="extend", metavar="NAMES", help="run only these")
    add("-a", "--all", action="store_true", help="include the opt-in workloads and contenders")
    add("-n", "--runs", type=count, default=3, help="runs of each, for the median (default: 3)")
    add("-s", "--scale", type=positive, default=1.0, help="multiply work and live data by this")
    add("--timeout", type=positive, default=600.0, metavar="SECONDS", help="for one run")
    add("--build", type=Path, default=PROJECT / "build", metavar="DIR", help="the build folder")
    add("--no-build", action="store_true", help="install nothing and use the library as it is")
    add("--json", type=Path, metavar="FILE", help="save every sample and ratio")
    add("--markdown", type=Path, metavar="FILE", help="save the tables")
    add("--svg", type=Path, metavar="FILE", help="draw the speed ratios")
    add("--load", type=Path, nargs="+", metavar="FILE", help="report saved results, run nothing")
    add("--list", action="store_true", help="list suites, workloads and contenders")
    add("--commands", action="store_true", help="print each run as a command, to use under perf")
    return parser.parse_intermixed_args()


def matches(name: str, pattern: str) -> bool:
    family, _, parameter = name.rpartition("-")
    return fnmatchcase(name, pattern) or (parameter.isdigit() and family == pattern)


def choose(choices: list[Choice], patterns: list[str] | None, everything: bool) -> list[Choice]:
    """An opt-in choice needs --all or its exact name."""
    patterns = patterns or ["*"]
    return [
        choice
        for choice in choices
        if any(matches(choice.name, pattern) for pattern in patterns)
        and (everything or not choice.opt_in or choice.name in patterns)
    ]


def require_known(kind: str, patterns: list[str] | None, names: list[str]) -> None:
    for pattern in patterns or []:
        if not any(matches(name, pattern) for name in names):
            raise ValueError(f"no {kind} '{pattern}'; there are {', '.join(dict.fromkeys(names))}")


def select(suites: list[Suite], options: argparse.Namespace) -> list[Suite]:
    require_known("suite", options.suites, [suite.name for suite in suites])
    suites = [s for s in suites if any(matches(s.name, name) for name in options.suites or ["*"])]
    require_known("workload", options.workloads, [w.name for s in suites for w in s.workloads])
    require_known("contender", options.contenders, [c.name for s in suites for c in s.contenders])
    narrowed = (
        replace(
            suite,
            workloads=choose(suite.workloads, options.workloads, options.all),
            contenders=choose(suite.contenders, options.contenders, options.all),
        )
        for suite in suites
    )
    if selected := [suite for suite in narrowed if suite.workloads and suite.contenders]:
        return selected
    raise ValueError("no suite has both these workloads and these contenders; see --list")


def print_list(suites: list[Suite]) -> None:
    def names(choices: list[Choice]) -> str:
        return " ".join(f"[{each.name}]" if each.opt_in else each.name for each in choices)

    for suite in suites:
        print(suite.name)
        print("  workloads:", names(suite.workloads))
        print("  contenders:", names(suite.contenders))
    print("Names in brackets are opt-in: give the exact name, or --all.")


def get_ready(suites: list[Suite], options: argparse.Namespace) -> Settings:
    if not options.no_build:
        build.install_packages(suites)
        if any(contender.product for suite in suites for contender in suite.contenders):
            build.build_library(options.build)
    build.build_workloads(suites, options.build)
    folder = build.workload_folder(options.build)
    return Settings(folder, options.scale, options.runs, options.timeout)


def print_commands(suites: list[Suite], settings: Settings) -> None:
    for suite in suites:
        for workload in suite.workloads:
            folder = prepare_folder(workload, settings)
            for contender in suite.contenders:
                print(shell_command(workload, contender, settings, folder))


def run(suites: list[Suite], settings: Settings, report: Report) -> None:
    report.conditions.append(describe_conditions(settings.scale, settings.runs))
    for suite in suites:
        for number, workload in enumerate(suite.workloads, 1):
            print(f"{suite.name} {number}/{len(suite.workloads)}: {workload.name}", file=sys.stderr)
            report.add(suite.name, workload.name, measure(workload, suite.contenders, settings))
    if report.failures():
        where = settings.workload_folder / "runs/WORKLOAD/stderr.CONTENDER"
        print(f"What a failed run printed is in {where}", file=sys.stderr)


def publish(report: Report, options: argparse.Namespace) -> None:
    print(report.markdown(), end="")
    for form in ("json", "markdown", "svg"):
        if file := getattr(options, form):
            file.write_text(getattr(report, form)())
    for workload, contender, cause in report.failures():
        print(f"FAILED: {workload} on {contender}: {cause}", file=sys.stderr)


def carry_out(options: argparse.Namespace) -> int:
    options.build = options.build.resolve()
    report = Report(all_suites(options.build))
    suites = select(report.suites, options)
    for file in (options.json, options.markdown, options.svg):
        if file and not file.parent.is_dir():
            raise ValueError(f"cannot write {file}: there is no folder {file.parent}")
    if options.list:
        print_list(report.suites)
    elif options.commands:
        print_commands(suites, get_ready(suites, options))
    else:
        for file in options.load or []:
            report.load(file)
        if not options.load:
            run(suites, get_ready(suites, options), report)
        publish(report, options)
    return 1 if report.failures() else 0


def main() -> int:
    # A workload has a session of its own, so it is only stopped if we unwind.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        return carry_out(parse_arguments())
    except (ValueError, OSError, subprocess.CalledProcessError) as error:
        print(f"tools/bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
