"""Programs that check their own results run on the stand-in, and get the verdict that they deserve."""
import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "workflows/compiler"))
from compilers import FENCELINE, NVCC, ROOT, Case, need  # noqa: E402

SOURCES = ROOT / "tests/data/stand_in"
PTX_ONLY = ["-std=c++17", "-gencode", "arch=compute_90,code=compute_90", "-lineinfo"]
# One queues no work, and the other passes memory from a kernel's malloc to the next.
DOUBTFUL = ["properties", "device_heap"]


class Programs(Case):
    @classmethod
    def setUpClass(cls):
        cls.built = Path(tempfile.mkdtemp(prefix="fenceline-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.built)

    def program(self, name, *flags):
        path = self.built / re.sub(r"\W", "_", "".join([name, *flags]))
        if not path.exists():
            words = flags or [*PTX_ONLY, "-cudart=shared"]
            subprocess.run([NVCC, *words, SOURCES / f"{name}.cu", "-o", path], check=True)
        return path

    def check(self, program, case):
        """The record of the whole program, and what the program printed."""
        with self.start("check", "--json", "--backend", "sim", "--max-steps", "2000000", "--", program, case) as check:
            out, err = check.communicate(timeout=600)
        return json.loads(out.splitlines()[-1]), err

    def expect_clean(self, name, *flags, doubtful=()):
        cases = re.findall(r"^CASE\((\w+)\)", (SOURCES / f"{name}.cu").read_text(), re.MULTILINE)
        self.assertTrue(cases)
        for case in cases:
            with self.subTest(case):
                record, printed = self.check(self.program(name, *flags), case)
                self.assertEqual(record["program_status"], 0, printed)
                self.assertEqual(record["verdict"], "inconclusive" if case in doubtful else "clean", record)

    def test_runtime(self):
        self.expect_clean("runtime", doubtful=DOUBTFUL)

    def test_runtime_with_a_default_stream_for_each_thread(self):
        self.expect_clean("runtime", *PTX_ONLY, "-cudart=shared", "--default-stream=per-thread", doubtful=DOUBTFUL)

    def test_driver(self):
        self.expect_clean("driver", doubtful=["variants"])

    def test_arithmetic(self):
        self.expect_clean("arithmetic")

    def test_thrust_and_cub(self):
        self.expect_clean("libraries")

    def test_printf_shows_at_the_next_wait(self):
        line = "|-7  |  5|0xff|1|-5000000000|z|text|(null)|  2.50|1.000000e+09|100%\n"
        self.assertIn(f"launched\n0{line}1{line}", self.check(self.program("endings"), "prints")[1])

    def test_a_kernel_waits_for_the_host(self):
        self.assertEqual(self.check(self.program("endings"), "host_releases_a_kernel")[0]["program_status"], 0)

    def test_what_goes_wrong_is_told_to_the_program_and_is_never_clean(self):
        for case, reason in {"overrun": "reaches byte 68", "no_peer_access": "lies in no buffer",
                             "assertion": "an assertion fails", "hang": "spins for ever",
                             "counted_hang": "waits for something", "uncomputed_result": "vabsdiff",
                             "lacking_call": "cudaMallocArray"}.items():
            with self.subTest(case):
                record, printed = self.check(self.program("endings"), case)
                self.assertEqual(record["program_status"], 0, printed)
                self.assertNotEqual(record["verdict"], "clean")
                self.assertIn(reason, str(record["reasons"]))

    def test_a_program_that_is_built_amiss_is_told_the_flag(self):
        for flags, advice in ((PTX_ONLY, "-cudart shared"),
                              (["-gencode=arch=compute_90,code=sm_90", "-cudart=shared"], "code=compute_90")):
            with self.subTest(advice):
                record = self.check(self.program("endings", *flags), "prints")[0]
                self.assertEqual(record["verdict"], "inconclusive")
                self.assertIn(advice, str(record["reasons"]))


if __name__ == "__main__":
    need(NVCC, "nvcc")
    need((FENCELINE.parent / "lib/fenceline/libfenceline_stand_in.so").exists(), "the stand-in library")
    unittest.main()
