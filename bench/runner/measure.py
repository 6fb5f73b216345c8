"""Runs the contenders in turn on a workload, and checks that they agree on its output."""

import hashlib
import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .model import SOURCES, Contender, Result, Sample, Workload


class RunFailed(Exception):
    """Its message is short enough for a table cell."""


@dataclass(frozen=True)
class Settings:
    workload_folder: Path
    scale: float
    runs: int
    timeout: float


def prepare_folder(workload: Workload, settings: Settings) -> Path:
    folder = settings.workload_folder / "runs" / workload.name
    folder.mkdir(parents=True, exist_ok=True)
    if workload.prepare:
        workload.prepare(folder, settings.scale)
    return folder


def command_line(workload: Workload, contender: Contender, settings: Settings) -> list[str]:
    """Assignments first, as `env` and the measuring program take them."""
    values = {
        "scale": f"{settings.scale:g}",
        "thousandths": round(1000 * settings.scale),
        "sources": SOURCES,
        "binaries": settings.workload_folder / contender.binaries,
    }
    environment = {name: value.format_map(values) for name, value in workload.environment.items()}
    environment.update(contender.environment)
    return [
        *(f"{name}={value}" for name, value in environment.items()),
        *contender.prefix,
        *(word.format_map(values) for word in workload.command),
        *contender.suffix,
    ]


def shell_command(workload: Workload, contender: Contender, settings: Settings, at: Path) -> str:
    return shlex.join(["env", "-C", str(at), *command_line(workload, contender, settings)])


def execute(command: list[str], workload: Workload, folder: Path, timeout: float) -> None:
    with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        if workload.client:
            workload.client(folder)
        process.wait(timeout)
    except (subprocess.TimeoutExpired, TimeoutError):
        raise RunFailed("timed out") from None
    except ConnectionError:
        raise RunFailed("lost the connection") from None
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def read_checksum(workload: Workload, folder: Path) -> str:
    file = folder / (workload.output or "stdout")
    output = file.read_bytes() if file.exists() else b""
    if not workload.output:
        output = b"\n".join(re.findall(rb"^checksum.*", output, re.MULTILINE))
    if not output and not workload.silent:
        raise RunFailed("no output")
    return hashlib.sha256(output).hexdigest()[:16]


def run_once(workload: Workload, contender: Contender, settings: Settings, folder: Path) -> Sample:
    # Given a library that is missing, the loader would quietly run the peer in its place.
    if contender.product and not contender.product.exists():
        raise RunFailed("not built")
    usage = folder / "usage"
    for stale in (usage, folder / (workload.output or "stdout")):
        stale.unlink(missing_ok=True)
    measure = [str(settings.workload_folder / "measure"), str(usage)]
    command = measure + command_line(workload, contender, settings)
    execute(command, workload, folder, settings.timeout)

    status, wall, cpu, peak_kib = usage.read_text().split()
    code = os.waitstatus_to_exitcode(int(status))
    if code:
        raise RunFailed(f"exit {code}" if code > 0 else f"crash: {signal.strsignal(-code)}")
    if b"cannot be preloaded" in (folder / "stderr").read_bytes():
        raise RunFailed("not preloaded")
    if workload.measures_itself:
        own = re.search(r"^measured (\S+) (\S+) (\d+)$", (folder / "stdout").read_text(), re.M)
        if not own:
            raise RunFailed("no measurement")
        wall, cpu, peak_kib = own.groups()
    stalls = re.search(rb"^stalls (.*)", (folder / "stdout").read_bytes(), re.M)
    return Sample(float(wall), float(cpu), int(peak_kib) / 1024, read_checksum(workload, folder),
                  [float(ms) for ms in stalls[1].split()] if stalls else [])


def check_agreement(contenders: list[Contender], results: dict[str, Result]) -> None:
    """The first peer that ran is taken to be right."""
    peers_first = sorted(contenders, key=lambda contender: contender.product is not None)
    checksums = [sample.checksum for each in peers_first for sample in results[each.name].samples]
    for result in results.values():
        if any(sample.checksum != checksums[0] for sample in result.samples):
            result.failure = result.failure or "wrong checksum"


def measure(
    workload: Workload, contenders: list[Contender], settings: Settings
) -> dict[str, Result]:
    """Each round starts with the next contender, so that drift and order favour none."""
    folder = prepare_folder(workload, settings)
    results = {contender.name: Result() for contender in contenders}
    for turn in range(settings.runs * workload.repeats):
        first = turn % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            result = results[contender.name]
            if result.failure or len(result.samples) == contender.most_runs:
                continue
            try:
                result.samples.append(run_once(workload, contender, settings, folder))
            except RunFailed as failure:
                result.failure = str(failure)
                if (folder / "stderr").exists():
                    (folder / "stderr").replace(folder / f"stderr.{contender.name}")
    check_agreement(contenders, results)
    return results
