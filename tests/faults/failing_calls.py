"""Whichever system call of the library fails, no live block is reclaimed or reported as lost.

The calls are those that a run without faults makes; a last case checks them against the source.
By default each is refused throughout one run. --thorough adds every scenario that makes it, other
errors, and single occurrences. Further arguments are patterns for "SCENARIO CALL".
"""

import collections
import errno
import os
import pathlib
import re
import signal
import subprocess
import sys
import tempfile

from supervisor import ENDINGS, NUMBERS, Fault, Run, Unsupported

SOURCE = pathlib.Path(os.environ.get("SOURCE", pathlib.Path(__file__).parents[2]))
BUILD = pathlib.Path(os.environ.get("BUILD", ".")).resolve()
THOROUGH = "--thorough" in sys.argv
WANTED = "|".join(argument for argument in sys.argv[1:] if argument != "--thorough")
MOST_OCCURRENCES = 12

# `effect` is printed if the work is done. `refused` fails in every run, to reach the fallbacks.
Scenario = collections.namedtuple("Scenario", "name work settings effect refused", defaults=[()])
RECLAIMED, REPORTED = "^reclaimed meanwhile$", "777 bytes in 1 block"
SCENARIOS = [
    Scenario("lost_malloc_blocks", "malloc", "CGC_STATS=1 CGC_LOG=/dev/stderr", RECLAIMED),
    Scenario("a_message_in_a_queue", "queue", "", "^kept meanwhile$"),
    Scenario("collected_blocks", "collected", "CGC_MARKERS=2", RECLAIMED),
    Scenario("short_pauses", "shuffle", "CGC_PAUSE_MS=1", RECLAIMED),
    Scenario("compaction", "compact", "", "^moved meanwhile$"),
    Scenario("an_older_kernel", "malloc", "", RECLAIMED, ["ioctl 0xc0606610"]),
    Scenario("dropped_privileges", "malloc", "", RECLAIMED, ["openat pagemap", "openat mem"]),
    Scenario("protect_mode", "protect", "CGC_MODE=protect", RECLAIMED),
    Scenario("a_report_at_exit", "leak", "CGC_MODE=leaks", REPORTED),
    Scenario("a_report_on_request", "request", "CGC_MODE=leaks", REPORTED),
]

# What glibc's functions ask of the kernel, where that has another name or is nothing.
IN_GLIBC = {"open": "openat", "stat": "newfstatat", "lstat": "newfstatat", "fstat": "newfstatat",
            "getrlimit": "prlimit64", "setrlimit": "prlimit64", "clock_gettime": None}

# Made only as the threads' timing has it. The first two are hints, and the last cannot fail.
UNCHECKED = {"sched_setaffinity", "sched_yield", "geteuid"}
UNCHECKED.add("semtimedop")  # the program's own call, which a wrapper passes on
UNCHECKED.add("kill")  # only under qemu-user
if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [6, 7]:
    UNCHECKED.add("userfaultfd")

# The kernel never fails these. A filter may, but not now and then.
REFUSED_ONLY = {"getpid", "gettid", "prlimit64", "rt_sigprocmask"}
# Each mode decides for itself what to do without these roots.
IN_EVERY_MODE = {"openat maps", "tee"}

# Threads cannot work without these: glibc aborts with a message, and so does the library.
FATAL = re.compile("futex facility|refuses futex|rseq registration failed")


def run(scenario, *faults):
    """The finished run, with its `output`."""
    environment = dict(setting.split("=") for setting in scenario.settings.split())
    environment["PATH"] = os.environ["PATH"]
    faults = [*faults, *(Fault(call, errno.EACCES) for call in scenario.refused)]
    command = [str(BUILD / "tests/faults/victim"), scenario.work, str(BUILD / "bin/cgc")]
    with tempfile.TemporaryFile("a+", errors="replace") as output:
        result = Run(command, environment, output, faults)
        output.seek(0)
        result.output = output.read()
    return result


def complaint(result):
    if result.status == -signal.SIGABRT and FATAL.search(result.output):
        return None
    if result.status != 0:
        return "it hung" if result.status is None else f"status {result.status}"
    totals = re.findall(r"(\d+) bytes? in \d+ blocks? lost", result.output)
    if set(totals) - {"777", "0"} and "could not all be read" not in result.output:
        return "a live block was reported without a warning"
    return None


def faults_of(call, count):
    """Errors such as ENOENT, ESRCH and EFAULT are answers, not failures, so they are not here."""
    yield Fault(call, errno.EPERM)
    if THOROUGH and call not in REFUSED_ONLY:
        yield Fault(call, errno.ENOSYS)
        yield Fault(call, errno.ENOMEM, count // 2)
        for occurrence in sorted({i * count // MOST_OCCURRENCES for i in range(MOST_OCCURRENCES)}):
            yield Fault(call, (errno.ENOMEM, errno.EINTR)[occurrence % 2], occurrence, occurrence)


def survives(scenario, seen):
    plain = run(scenario)
    if complaint(plain) or not re.search(scenario.effect, plain.output, re.MULTILINE):
        print(f"without faults: {complaint(plain) or 'no effect'}\n{plain.output}")
        return False
    calls = [call for call in sorted(plain.calls)
             if (THOROUGH or call not in seen - IN_EVERY_MODE)
             and re.search(WANTED, f"{scenario.name} {call}")]
    seen.update(plain.calls)
    faults = [fault for call in calls for fault in faults_of(call, plain.calls[call])]
    good, injected = True, 0
    for fault in faults:
        result = run(scenario, fault)
        injected += result.injected
        if complaint(result):
            print(f"{fault}: {complaint(result)}\n{result.output[-1000:]}")
            good = False
    print(f"{injected} failures in {len(faults)} runs of: {', '.join(calls)}")
    return good


def calls_in_the_library():
    """Those that the source makes by number, and the imported functions that are system calls."""
    source = "".join(path.read_text() for path in SOURCE.glob("src/**/*.c")
                     if path.parent.name != "cli")
    imports = subprocess.check_output(["nm", "-Du", BUILD / "lib/libcgc.so"], text=True)
    names = {IN_GLIBC.get(name, name) for name in re.findall(r" U (\w+)", imports)}
    names.update(re.findall(r"\b(?:syscall|ask\(CALL)\(\s*SYS_(\w+)", source))
    return (names & NUMBERS.keys()) - ENDINGS - UNCHECKED


def no_call_is_left_out(seen):
    missed = calls_in_the_library() - {call.split()[0] for call in seen}
    for name in sorted(missed):
        print(f"no scenario makes the library call {name}; extend tests/faults/victim.c")
    return not missed


def report(name, passed):
    print(f"case {'passed' if passed else 'failed'}: {name}", flush=True)
    return passed


def main():
    seen = set()
    try:
        verdicts = [report(scenario.name, survives(scenario, seen)) for scenario in SCENARIOS]
    except Unsupported:
        print("skipped: seccomp notifications are not available")
        return 77
    verdicts.append(report("no_call_is_left_out", no_call_is_left_out(seen)))
    return 0 if all(verdicts) else 1


sys.exit(main())
