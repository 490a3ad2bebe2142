"""The installed package checks the example, which passes once it is repaired as the guide says."""
import shutil
import subprocess
import unittest

from toolkit import FENCELINE, NVCC, ROOT, Case, need

REPAIRS = {"  out[threadIdx.x] =": "  __syncthreads();\n", "    for (int i = 0;": "    cudaStreamSynchronize(0);\n"}


class Package(Case):
    def run_here(self, *words, status=0):
        done = subprocess.run(list(map(str, words)), cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def build_and_test(self, status):
        self.run_here("cmake", "--build", "races")
        return self.run_here("ctest", "--test-dir", "races", "--output-on-failure", "--no-tests=error", status=status)

    def test_the_example(self):
        self.run_here("cmake", "--install", FENCELINE.parent, "--prefix", self.folder / "prefix")
        source = shutil.copytree(ROOT / "examples/program", self.folder / "program") / "batches.cu"
        self.run_here("cmake", "-S", "program", "-B", "races", f"-DCMAKE_PREFIX_PATH={self.folder / 'prefix'}",
                      f"-DCMAKE_CUDA_COMPILER={NVCC}")
        report = self.build_and_test(8)
        self.assertIn("missing-barrier", report)
        self.assertIn("staging[i] = batch + i", report)
        for place, line in REPAIRS.items():
            source.write_text(source.read_text().replace(place, line + place))
        self.build_and_test(0)


if __name__ == "__main__":
    need(NVCC, "nvcc")
    unittest.main()
