"""Runs the commands and code samples of the README, the pages in docs/ and the manual pages.

Samples run against a staged installation, beside programs with the names that they use. Output
that a sample shows must appear, but for numbers and file names. The project's own long commands
(tools/, make) are only checked to exist and to take their arguments.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(os.environ.get("SOURCE", Path(__file__).parents[2])).resolve()
BUILD = Path(os.environ.get("BUILD", ".")).resolve()
sys.path.insert(0, str(SOURCE / "bench"))

from runner import main as bench  # noqa: E402

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md")), *SOURCE.glob("src/*/cgc.[1-8]")]
SETTINGS = r"(?:[A-Z_]+=\S+ )"
PRODUCT_COMMAND = re.compile(rf"(cgc|cc|man|addr2line|cmake) |{SETTINGS}+[^-]")
PROJECT_COMMAND = re.compile(
    rf"{SETTINGS}*(sudo |tools/|make\b|autoreconf|bash |tar |cd |\./configure -|eval |build/work)")

FIXTURES = f"""
    ln -s {shlex.quote(str(SOURCE))} source
    ln -s {shlex.quote(str(BUILD))} build
    cc -g source/tests/docs/server.c -o server
    cc -g -O2 source/tests/cli/programs/leaky.c -o leaky
    echo 'int main(void) {{ return 0; }}' >program.c
    cc program.c -o program
    cp program tests
    cp program.c prog.c
    echo 'pkg-config --libs bdw-gc | grep -e -lcgc' >configure
    chmod +x configure
    cp source/tests/cli/report-version-1.json leaks.json
    cp source/README.md .
"""
PRELUDE = f"""
    cc() {{ command {os.environ.get("CC", "cc")} "$@"; }}
    man() {{ ls "$MANPATH"/man*/"$(echo "$*" | awk '{{ print $NF }}')".* >/dev/null; }}
    sleep() {{ :; }}
    await_load() {{ rm -f progress; until [ -s progress ]; do command sleep 0.01; done; }}
    leaky() {{ "$@" || [ $? = 3 ]; }}
"""


class Sandbox:
    """A folder with the fixtures, and an environment that finds the installation."""

    def __init__(self, folder):
        self.folder, stage = folder, folder / "stage"
        subprocess.run(["make", "-s", "-C", BUILD, "install", f"DESTDIR={stage}"], check=True,
                       stdout=subprocess.DEVNULL, env={**os.environ, "MAKEFLAGS": ""})
        self.lib = next(stage.rglob("libcgc.a")).parent
        prefix = next(stage.rglob("bin/cgc")).parents[1]
        self.environment = {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}", "MANPATH": f"{prefix}/share/man",
            "LD_LIBRARY_PATH": str(self.lib), "PKG_CONFIG_PATH": f"{self.lib}/pkgconfig",
            "PKG_CONFIG_SYSROOT_DIR": str(stage), "CMAKE_PREFIX_PATH": str(prefix)}
        self.shell(FIXTURES)

    def shell(self, script):
        with tempfile.TemporaryFile("a+", errors="replace") as log:
            shell = subprocess.Popen(["sh", "-ec", PRELUDE + script], cwd=self.folder,
                                     env=self.environment, stdin=subprocess.DEVNULL, stdout=log,
                                     stderr=log, start_new_session=True)
            try:
                status = shell.wait(120)
            finally:
                subprocess.run(["sh", "-c", f"kill -{signal.SIGKILL:d} -{shell.pid} 2>&-"])
            log.seek(0)
            output = log.read()
        assert status == 0 and not re.search("cgc: ignoring|cannot be preloaded", output), output
        return output

    def localised(self, command):
        """Fills in placeholders, and gives a server time to grow, as a person's typing would."""
        command = re.sub(r"\s+#.*", "", command).replace("/tmp/", "./")
        command = re.sub(r"/usr/local/lib|\$HOME/.local/lib|\bP/lib", str(self.lib), command)
        command = re.sub(r"\b(PROGRAM|MODULE)\b", "./program", command)
        command = re.sub(r"^(.*)&$", r"STAY=1 \1&", command)
        command = re.sub(r"^(.*\./leaky)$", r"leaky \1", command)
        return re.sub(r"cgc report", "await_load; cgc report", command)

    def run_commands(self, lines):
        for line in filter(PROJECT_COMMAND.match, lines):
            check_project_command(line)
        return self.shell("\n".join(self.localised(line) for line in lines
                                    if not PROJECT_COMMAND.match(line)))

    def run_session(self, text):
        lines = text.splitlines()
        output = self.run_commands([line[2:] for line in lines if line.startswith("$ ")])
        printed = iter(map(in_general, output.splitlines()))
        for line in lines:
            if line.strip() not in ("", "...") and not line.startswith("$ "):
                assert in_general(line) in printed, f"did not print: {line}\n{output}"

    def run_c(self, text):
        """Statements without a main are given one. Later commands find the file by any name."""
        if not re.search(r"\bmain\(", text):
            includes = "".join(re.findall(r"#include.*\n", text))
            text = (f"#include <cgc.h>\n#include <stdio.h>\n{includes}int main(void) {{\n"
                    f"void *block = GC_malloc(1);\n(void)block;\n{text}\n}}\n")
        (self.folder / "sample.c").write_text(text)
        self.shell("cc -Wall -Werror -Wno-unused sample.c $(pkg-config --cflags --libs cgc)\n"
                   "./a.out")

    def run_cmake(self, text):
        (self.folder / "CMakeLists.txt").write_text(text)
        self.shell("cmake -B cmake . && cmake --build cmake")

    def run_suppressions(self, text):
        (self.folder / "suppressions").write_text(text)
        self.shell("cgc leaks --suppressions suppressions ./program")

    def run_mention(self, command):
        """Prose may leave a command's operands out."""
        if re.fullmatch(r"cgc (run|leaks|protect)( --\S*)*", command):
            command += " ./program"
        elif command.startswith("cgc report"):
            command = "cgc leaks ./server &\n" + command.removesuffix(" PID") + " $!"
        elif command in ("cgc show", "cgc diff"):
            command += " leaks.json" * (1 + command.endswith("diff"))
        elif command.startswith("cc "):
            command = f"cp sample.c {re.search(r'[a-z_]+[.]c', command)[0]} || :\n{command}"
        self.run_commands(command.splitlines())

    def run(self, language, text):
        runners = {"c": self.run_c, "cmake": self.run_cmake, "console": self.run_session,
                   "suppressions": self.run_suppressions, "mention": self.run_mention,
                   "sh": lambda text: self.run_commands(text.splitlines())}
        assert language in runners, f"mark the block as one of {', '.join(runners)}"
        runners[language](text)


def in_general(line):
    return re.sub(r"\b\d+(\.\d+)?\b", "N", re.sub(r"\S+\.c:\d+", "FILE", line)).rstrip()


def check_project_command(line):
    for command in re.split(r"&&|\$\(|\)", re.sub(r"\s+#.*|\[.*\]|\"", "", line)):
        words = [word for word in shlex.split(command) if word != "sudo"]
        for word in words:
            path = word.removeprefix("TESTS=")
            if re.match(r"(tools|tests|\.ci)/", path):
                assert (SOURCE / path).exists(), f"there is no {path}"
            if word.startswith(("check", "dist", "install", "uninstall")) and "make" in words:
                assert f"\n{word}:" in (BUILD / "Makefile").read_text(), f"no target {word}"
            if word.startswith("--") and "./configure" in words:
                known = subprocess.check_output([SOURCE / "configure", "--help"], text=True)
                assert word.partition("=")[0] in known, f"configure has no {word}"
        if words[:1] == ["tools/bench"]:
            sys.argv = words
            bench.select(bench.all_suites(BUILD), bench.parse_arguments())


def samples_in(page):
    """Each sample's language and text, in order."""
    text = page.read_text()
    if page.suffix != ".md":
        for sample in re.findall(r"^\.EX\n(.*?)^\.EE", text, re.M | re.S):
            sample = sample.replace(r"\-", "-").replace(r"\(ha", "^").replace(r"\e", "\\")
            yield ("c" if "#include" in sample else
                   "suppressions" if "\nleak:" in sample else "sh"), sample
        return
    for language, block, span in re.findall(r"^```(\w*)\n(.*?)^```|`([^`]+)`", text, re.M | re.S):
        span = " ".join(span.split())
        if block:
            yield language, block
        elif PRODUCT_COMMAND.match(span) or PROJECT_COMMAND.match(span):
            yield "mention", span


def samples_work(sandbox, page, done):
    good = True
    for sample in samples_in(page):
        try:
            if sample not in done:
                sandbox.run(*sample)
            done.add(sample)
        except (AssertionError, ValueError, SystemExit) as error:
            print(f"{page.name}:\n{sample[1]}\n=> {error}")
            good = False
    return good


def main():
    verdicts, done = [], set()
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder))
        for page in PAGES:
            verdicts.append(samples_work(sandbox, page, done))
            print(f"case {'passed' if verdicts[-1] else 'failed'}: samples_in_{page.name}")
    print(len(done), "samples")
    return 0 if done and all(verdicts) else 1


sys.exit(main())
