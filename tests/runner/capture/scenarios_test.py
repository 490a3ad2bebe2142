"""Each scenario is clean, and its faulty form has a hazard at one of its own lines: with the stand-in, and on a GPU."""
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from toolkit import FENCELINE, NVCC, ROOT, Case, need, nvcc

SOURCE = ROOT / "tests/data/capture/scenarios.cu"
SCENARIOS = re.findall(r'\{"(\w+)", \1\}', SOURCE.read_text())
# The line that each finding must show.
FAULTS = {"wide_store": "faulty ? 93", "early_read": "faulty ? 4093", "long_copy": "memcpy(pinned, source",
          "system_calls": "read(file", "own_handler": "faulty ? 100", "blocked_signals": "pinned[faulty ? 199",
          "registered": "faulty ? 4099", "registered_edge": "cudaMemcpyAsync(device, own, 32",
          "callback": "cudaLaunchHostFunc", "managed": "shared[faulty", "managed_variable": 'n", counter',
          "constant": "table[threadIdx.x", "pointer_table": "rows[threadIdx.x]", "pitched": "cudaMemset2DAsync",
          "freed": "cudaFreeAsync", "captured": "cudaMemcpyAsync(pinned, device, 4", "child_process": "faulty ? 93"}


class StandIn(Case):
    backend, runtime = "sim", "shared"

    @classmethod
    def setUpClass(cls):
        built = Path(tempfile.mkdtemp(prefix="fenceline-test-"))
        cls.addClassCleanup(shutil.rmtree, built)
        nvcc("-g", "-lineinfo", "-cudart", cls.runtime, SOURCE, "-o", "scenarios", folder=built)
        cls.program = built / "scenarios"

    def check(self, *words, **options):
        return self.fenceline("check", "--backend", self.backend, "--", self.program, *words, **options)

    def test_correct(self):
        self.assertCountEqual(SCENARIOS, [*FAULTS, "busy_neighbour", "im2col"])
        for name in FAULTS:
            with self.subTest(name):
                self.check(name)

    def test_faulty(self):
        for name, line in FAULTS.items():
            with self.subTest(name):
                self.assertIn(line, self.check(name, "faulty", status=1).stdout)

    def test_an_im2col_map_is_followed_to_the_pixel(self):
        if self.backend == "cuda" and re.search(r"sm_[78]\d\b", self.fenceline("devices").stdout):
            self.skipTest("needs sm_90 or later")
        nvcc("-g", "-lineinfo", "-arch=sm_90", "-cudart", self.runtime, SOURCE, "-o", "hopper", folder=self.folder)
        check = ["check", "--backend", self.backend, "--", "./hopper", "im2col"]
        self.fenceline(*check)
        self.assertIn("bytes 112 to 127", self.fenceline(*check, "faulty", status=1).stdout)

    def test_too_many_accesses_are_a_doubt(self):
        self.assertIn("250000 times", self.check("busy_neighbour", status=3).stdout)


class Gpu(StandIn):
    backend, runtime = "cuda", "static"

    @classmethod
    def setUpClass(cls):
        if subprocess.run([FENCELINE, "devices"], capture_output=True).returncode != 0:
            raise unittest.SkipTest("needs an NVIDIA GPU")
        super().setUpClass()

    def test_ptx_for_an_older_gpu_is_not_what_ran(self):
        targets = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90, 100, 120)]
        nvcc(*targets, "-gencode=arch=compute_75,code=compute_75", SOURCE, "-o", "mixed", folder=self.folder)
        self.assertIn("lack of PTX", self.fenceline("check", "--", "./mixed", "freed", status=3).stdout)

    def test_no_cupti_is_a_doubt(self):
        report = self.check("wide_store", status=3, env={"FENCELINE_CUPTI": str(self.folder / "absent.so")})
        self.assertIn("CUPTI was not found", report.stdout)


if __name__ == "__main__":
    need(NVCC, "nvcc")
    unittest.main()
