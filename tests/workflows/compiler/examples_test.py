"""The examples work as their headers say."""
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from compilers import CLANG, FENCELINE, ROOT, CompilerCase, need, sabotaged

LIT = shutil.which("lit") or next(map(str, Path("/usr/lib").glob("llvm-*/build/utils/lit/lit.py")), None)


class Examples(CompilerCase):
    def run_here(self, *words, status=0):
        done = subprocess.run(list(map(str, words)), cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)

    def test_ctest(self):
        for compiler, status in [(CLANG, 0), (sabotaged(CLANG, "buffer_wbinvl1_vol", ""), 8)]:
            self.run_here("cmake", "-S", ROOT / "examples/ctest", "-B", "b", f"-DFENCELINE={FENCELINE}",
                          f"-DCOMPILER={compiler}", "-DTARGETS=gfx90a", "-DTESTS=MP;MP+spin+acquire")
            self.run_here("ctest", "--test-dir", "b", status=status)
        self.assertIn("<failure", (self.folder / "b/ordering.gfx90a.xml").read_text())

    @unittest.skipUnless(LIT, "needs lit")
    def test_lit(self):
        for compiler, status in [(CLANG, 0), (sabotaged(CLANG, r"membar\.gl;", ""), 1)]:
            self.run_here(sys.executable, LIT, ROOT / "examples/lit", f"--param=fenceline={FENCELINE}",
                          f"--param=compiler={compiler}", status=status)


if __name__ == "__main__":
    need(CLANG, "clang 18 or 19")
    unittest.main()
