"""Workloads that run Debian's programs unchanged, and the input that each needs."""

import subprocess
from math import ceil
from pathlib import Path

from . import redis
from .model import SOURCES, Workload


def preprocess_templates(folder: Path, scale: float) -> None:
    """The compiler proper is run directly, because some leak checkers do not follow children."""
    source = SOURCES / "programs/templates.cc.in"
    preprocess = ["g++", "-E", "-xc++", f"-DCOUNT={ceil(4 * scale)}", str(source), "-otemplates.ii"]
    subprocess.run(preprocess, cwd=folder, check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    (folder / "cc1plus").unlink(missing_ok=True)
    (folder / "cc1plus").symlink_to(compiler)


def compile_derivatives(folder: Path, _scale: float) -> None:
    script = '(compile-file (cadr (command-line)) #:output-file "derivatives.go")'
    source = SOURCES / "clients/derivatives.scm"
    subprocess.run(["guile-3.0", "-c", script, source], cwd=folder, check=True)


def compile_trie(folder: Path, _scale: float) -> None:
    subprocess.run(["nekoc", "-o", folder, SOURCES / "clients/trie.neko"], check=True)


def write_web_page(folder: Path, scale: float) -> None:
    def section(number: int) -> str:
        words = [f"word{number * step % 9973}" for step in range(60)]
        cells = [f'<td><a href="#s{number}">{word}</a> <b>{len(word)}</b>' for word in words]
        rows = "".join(cells[at] if at % 4 else "<tr>" + cells[at] for at in range(24))
        return f"<h2>Part {number}</h2><p>{' '.join(words)}<table border=1>{rows}</table>\n"

    (folder / "page.html").write_text("".join(map(section, range(ceil(2500 * scale)))))


def words(command: str) -> tuple[str, ...]:
    return tuple(command.split())


BATCH_PROGRAMS = [
    Workload(
        "python3",
        words("/usr/bin/python3 {sources}/programs/catalogue.py {scale}"),
        {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"},
    ),
    Workload("lua5.4", words("lua5.4 {sources}/programs/entities.lua {scale}")),
    Workload(
        "sqlite3",
        (
            *words("sqlite3 -bail -init /dev/null :memory:"),
            ".parameter set @rows 150000*{scale}",
            '.read "{sources}/programs/orders.sql"',
        ),
    ),
    Workload("jq", words("jq -nr --argjson scale {scale} -f {sources}/programs/visits.jq")),
    Workload(
        "g++",
        words("./cc1plus -quiet -fpreprocessed -O2 templates.ii -o templates.s"),
        prepare=preprocess_templates,
        output="templates.s",
    ),
]

REDIS = Workload(
    "redis",
    words("redis-server redis.conf"),
    prepare=redis.prepare,
    client=redis.replay,
    output="replies",
)

BOEHM_CLIENTS = [
    Workload(
        "guile",
        ("guile-3.0", "-c", '(load-compiled "derivatives.go")', "{scale}"),
        prepare=compile_derivatives,
    ),
    Workload(
        "guile_compiler",
        words("guile-3.0 --no-auto-compile {sources}/clients/compiler.scm {scale}"),
    ),
    Workload(
        "ecl", words("ecl --norc --shell {sources}/clients/sequences.lisp"), {"SCALE": "{scale}"}
    ),
    Workload("neko", words("neko trie.n {scale}"), prepare=compile_trie),
    Workload("poke", words("poke -q -L {sources}/clients/packets.pk {thousandths}")),
    Workload(
        "w3m",
        words("w3m -dump -cols 100 page.html"),
        {"HOME": "."},
        prepare=write_web_page,
        output="stdout",
    ),
]
