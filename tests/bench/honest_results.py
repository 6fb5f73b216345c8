"""The benchmark runner reports what happened: true peaks, failures as failures, right ratios."""

import os
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.dont_write_bytecode = True
sys.path.insert(0, os.path.join(os.environ["SOURCE"], "bench"))

from runner import build, measure, model, report, suites  # noqa: E402


def acting(name, script, product=None):
    return model.Contender(name, {"SCRIPT": script}, product=product)


def result(wall, peak=1.0):
    return model.Result([model.Sample(wall, wall, peak, "")])


class Measuring(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        build.build_workloads([], cls.folder)

    def measure(self, *contenders, timeout=60):
        workload = model.Workload("script", ("sh", "-c", 'eval "$SCRIPT"'))
        settings = measure.Settings(build.workload_folder(self.folder), 1, 2, timeout)
        return measure.measure(workload, list(contenders), settings)

    def test_the_peak_is_the_workloads_own(self):
        ballast = b"x" * (100 << 20)
        results = self.measure(
            acting("small", "echo checksum 1"),
            acting("large", "dd if=/dev/zero of=/dev/null bs=40M count=1; echo checksum 1"),
        )
        del ballast
        self.assertLess(results["small"].peak_mib, 6)
        self.assertTrue(40 <= results["large"].peak_mib < 50)

    def test_each_failure_is_named(self):
        results = self.measure(
            acting("wrong", "echo checksum 2", product=self.folder),
            acting("peer", "echo checksum 1"),
            acting("crash", "ulimit -c 0; echo checksum 1; kill -SEGV $$"),
            acting("error", "echo checksum 1; exit 3"),
            acting("mute", "true"),
            acting("absent", "echo checksum 1", product=self.folder / "libcgc.so"),
            acting("unloaded", "LD_PRELOAD=/nonexistent.so env echo checksum 1"),
        )
        self.assertEqual(
            {name: each.failure for name, each in results.items()},
            {
                "wrong": "wrong checksum",
                "peer": None,
                "crash": "crash: Segmentation fault",
                "error": "exit 3",
                "mute": "no output",
                "absent": "not built",
                "unloaded": "not preloaded",
            },
        )

    def test_a_hang_is_cut_short(self):
        results = self.measure(acting("hang", "sleep 600"), timeout=0.1)
        self.assertEqual(results["hang"].failure, "timed out")


class Reporting(unittest.TestCase):
    def setUp(self):
        self.report = report.Report(suites.all_suites(Path("build")))
        rows = {
            "a<b": {"cgc": result(1, 3), "glibc": result(8), "mimalloc": result(2, 2)},
            "second": {"cgc": result(2, 2), "glibc": result(1), "mimalloc": result(4, 3)},
            "broken": {"cgc": model.Result(failure="exit 1"), "glibc": result(1)},
        }
        for workload, row in rows.items():
            self.report.add("allocator", workload, row)

    def cells(self, label):
        line = [line for line in self.report.markdown().splitlines() if label in line][0]
        return [cell.strip() for cell in line.split("|")[2:-1]]

    def test_means_say_when_they_leave_a_workload_out(self):
        means = [f"{mean} (2 of 3)" for mean in ("2.00", "1.00", "1.00", "1.00")]
        self.assertEqual(self.cells("geometric mean"), means)
        self.assertEqual(self.cells("broken")[0], "FAILED (exit 1)")

    def test_the_worst_is_the_lowest_speed_and_the_highest_cost(self):
        self.assertEqual(self.cells("worst"), ["0.50", "0.50", "2.00", "1.50"])

    def test_saved_results_give_the_same_tables(self):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_text(self.report.json())
            loaded = report.Report(self.report.suites)
            loaded.load(Path(file.name))
        self.assertEqual(loaded.markdown(), self.report.markdown())

    def test_names_stay_text_in_the_chart(self):
        self.assertIn("a<b", ElementTree.fromstring(self.report.svg()).itertext())


unittest.main()
