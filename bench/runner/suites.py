"""The list of suites: each one's workloads, contenders and the ratios that it reports."""

from dataclasses import replace
from pathlib import Path

from .model import Comparison, Contender, Metric, Suite, Workload
from .programs import BATCH_PROGRAMS, BOEHM_CLIENTS, REDIS

# By the name of their shared object. Preloading glibc wins over an allocator that a program links.
ALLOCATORS = {
    "glibc": "libc.so.6",
    "mimalloc": "libmimalloc.so.2",
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
}


def compiled(name: str, parameter: int | None = None, opt_in: bool = False) -> Workload:
    command = ("{binaries}/" + name, "{scale}")
    if parameter is None:
        return Workload(name, command, opt_in=opt_in)
    return Workload(f"{name}-{parameter}", (*command, str(parameter)), opt_in=opt_in)


def against(reference: str, *metrics: Metric, subject: str = "cgc") -> list[Comparison]:
    return [Comparison(metric, (reference,), subject) for metric in metrics]


def library_folder(build: Path) -> Path:
    return build / "lib"


def as_libgc(name: str, build: Path) -> Contender:
    library = library_folder(build) / "cgc/libgc.so.1"
    environment = {"LD_LIBRARY_PATH": str(library.parent)}
    return Contender(name, environment, binaries="libgc", product=library)


def collector(build: Path) -> Suite:
    names = """short_trees long_trees persistent_map strings hash_table graph lists vectors
        large_blocks interpreter events finalizers weak_links documents puzzles
        polynomials explicit_frees growing_list recent_pages rewriting mailboxes ropes
        spreadsheet""".split()
    return Suite(
        "collector",
        [
            *(compiled(name) for name in names),
            *(compiled("threads", count, opt_in=count > 16) for count in (1, 4, 16, 160)),
            *(compiled("live_heap", mib, opt_in=mib > 128) for mib in (1, 16, 128, 1024, 4096)),
            compiled("mappings", opt_in=True),
        ],
        [
            Contender("cgc", binaries="cgc", product=library_folder(build) / "libcgc.so"),
            Contender("cgc-inline", binaries="inline", product=library_folder(build) / "libcgc.so"),
            as_libgc("cgc-libgc", build),
            Contender("boehm", binaries="libgc"),
            Contender("boehm-parallel", {"BENCH_MARK_THREADS": "1"}, binaries="libgc"),
        ],
        [
            *against("boehm", Metric.SPEED, Metric.CPU, Metric.MEMORY),
            *against("boehm-parallel", Metric.SPEED, Metric.CPU, Metric.MEMORY),
            *against("boehm", Metric.SPEED, Metric.MEMORY, subject="cgc-inline"),
            *against("boehm", Metric.SPEED, Metric.MEMORY, subject="cgc-libgc"),
        ],
    )


def preloaded(name: str, workloads: list[Workload], build: Path) -> Suite:
    library = library_folder(build) / "libcgc.so"
    return Suite(
        name,
        workloads,
        [
            Contender("cgc", {"LD_PRELOAD": str(library)}, product=library),
            *(Contender(peer, {"LD_PRELOAD": file}) for peer, file in ALLOCATORS.items()),
        ],
        [
            *against("glibc", Metric.SPEED),
            Comparison(Metric.SPEED, tuple(ALLOCATORS)),
            Comparison(Metric.CPU, tuple(ALLOCATORS)),
            *against("mimalloc", Metric.MEMORY),
        ],
    )


def allocator(build: Path) -> Suite:
    names = """churn_mixed bulk_ordered bulk_shuffled temporaries search_tree producer_consumer
        short_threads handover false_sharing realloc_growth calloc large_buffers phases
        containers documents shared_cache scratch_buffers unread_blocks""".split()
    churn = [compiled("churn_small", count, opt_in=count > 8) for count in (1, 8, 80)]
    return preloaded("allocator", [*churn, *(compiled(name) for name in names)], build)


def programs(build: Path) -> Suite:
    return preloaded("programs", [*BATCH_PROGRAMS, REDIS], build)


def protect(build: Path) -> Suite:
    library = library_folder(build) / "libcgc.so"
    return Suite(
        "protect",
        [*BATCH_PROGRAMS, REDIS],
        [
            Contender("cgc", {"LD_PRELOAD": str(library), "CGC_MODE": "protect"}, product=library),
            Contender("glibc", {"LD_PRELOAD": ALLOCATORS["glibc"]}),
        ],
        against("glibc", Metric.TIME, Metric.CPU, Metric.MEMORY),
    )


def startup(build: Path) -> Suite:
    suite = preloaded("startup", [Workload("true", ("/bin/true",), silent=True, repeats=50)], build)
    return replace(suite, comparisons=against("mimalloc", Metric.SPEED, Metric.MEMORY))


def leaks(build: Path) -> Suite:
    command = build / "bin/cgc"
    lsan = {
        "LD_PRELOAD": "liblsan.so.0",
        "LSAN_OPTIONS": "fast_unwind_on_malloc=0:malloc_context_size=256:exitcode=0",
    }
    valgrind = ("valgrind", "--leak-check=full", "--num-callers=256")
    return Suite(
        "leaks",
        BATCH_PROGRAMS,
        [
            Contender("cgc", prefix=(str(command), "leaks", "--"), product=command),
            Contender("native"),
            Contender("heaptrack", prefix=("heaptrack", "-o", "trace")),
            Contender("lsan", lsan, opt_in=True, most_runs=1),
            Contender("valgrind", prefix=valgrind, opt_in=True, most_runs=1),
        ],
        [
            *against("native", Metric.TIME, Metric.CPU, Metric.MEMORY),
            *(Comparison(Metric.SPEED, (peer,)) for peer in ("heaptrack", "lsan", "valgrind")),
        ],
    )


def clients(build: Path) -> Suite:
    return Suite(
        "clients",
        BOEHM_CLIENTS,
        [as_libgc("cgc", build), Contender("boehm")],
        against("boehm", Metric.SPEED, Metric.CPU, Metric.MEMORY),
    )


def pauses(build: Path) -> Suite:
    library = library_folder(build) / "libcgc.so"
    incremental = {"GC_ENABLE_INCREMENTAL": "1", "GC_PAUSE_TIME_TARGET": "5"}
    return Suite(
        "pauses",
        [compiled("stalls", mb, opt_in=mb > 400) for mb in (40, 400, 4000)],
        [
            Contender("cgc-5ms", {"CGC_PAUSE_MS": "5"}, binaries="cgc", product=library),
            Contender("cgc", binaries="cgc", product=library),
            Contender("boehm", binaries="libgc"),
            Contender("boehm-5ms", incremental, binaries="libgc"),
        ],
        against("cgc", Metric.TIME, Metric.CPU, Metric.MEMORY, subject="cgc-5ms"),
    )


def on_each_heap(name: str, workloads: list[Workload], build: Path) -> Suite:
    library = library_folder(build) / "libcgc.so"
    return Suite(
        name,
        workloads,
        [
            Contender("movable", suffix=("--movable",), binaries="cgc", product=library),
            Contender("cgc", binaries="cgc", product=library),
            Contender("boehm", binaries="libgc"),
        ],
        [
            *against("cgc", Metric.SPEED, Metric.MEMORY, subject="movable"),
            *against("boehm", Metric.SPEED, Metric.MEMORY, subject="movable"),
        ],
    )


def lisp(build: Path) -> Suite:
    start = ("{binaries}/lisp", "-e", "(define thousandths {thousandths})")
    workloads = [
        Workload(
            name,
            (*start, "{sources}/movable/common.lisp", f"{{sources}}/movable/{name}.lisp"),
            output="stdout",
        )
        for name in ("trees", "sorting", "search_tree", "streams", "derivatives")
    ]
    return on_each_heap("lisp", workloads, build)


def survivors(build: Path) -> Suite:
    workloads = [
        Workload(
            f"keep_{kept:.0f}_of-{heap}",
            ("{binaries}/survivors", "{scale}", str(heap), str(kept)),
            measures_itself=True,
        )
        for kept, heap in ((19.2, 96), (19.2, 384), (19.2, 1536), (4.8, 384), (76.8, 384))
    ]
    suite = on_each_heap("survivors", workloads, build)
    return replace(suite, legend="one cycle ms / CPU ms / MiB left")


def all_suites(build: Path) -> list[Suite]:
    suites = (collector, allocator, programs, protect, startup, leaks, clients, pauses, lisp,
              survivors)
    return [suite(build) for suite in suites]
