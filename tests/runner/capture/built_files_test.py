"""Built files as inputs of `check`."""
import subprocess
import unittest

from toolkit import NVCC, Case, need, nvcc

RACY = """__device__ __forceinline__ void put(int* word) {
  *word = threadIdx.x;
}
__global__ void racy(int* out) { put(out); }
"""
SOUND = "__global__ void sound(int* out) { out[threadIdx.x] = 1; }\nint main() {}\n"
LAUNCH = ["--grid", "1", "--block", "64"]


class BuiltFiles(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "racy.cu").write_text(RACY)
        (self.folder / "sound.cu").write_text(SOUND)

    def build(self, *words):
        nvcc(*words, folder=self.folder)

    def check(self, *words, status):
        done = self.fenceline("check", *words, *LAUNCH, status=status)
        return done.stdout + done.stderr

    def test_host_files(self):
        self.build("-c", "-lineinfo", "-Xcompiler", "-fPIC", "racy.cu", "sound.cu")
        self.build("racy.o", "sound.o", "-o", "program")
        self.build("-shared", "racy.o", "sound.o", "-o", "library.so")
        subprocess.run(["ar", "rc", "archive.a", "racy.o", "sound.o"], cwd=self.folder, check=True)
        self.check("sound.o", status=0)
        for name in ["racy.o", "program", "library.so", "archive.a"]:
            with self.subTest(name):
                self.assertIn("{ put(out); }", self.check(name, status=1))
        self.check("program", "--kernel", "sound", status=0)
        self.assertIn("'absent'", self.check("program", "--kernel", "absent", status=2))
        self.assertIn("give its source", self.fenceline("fix", "racy.o", *LAUNCH, status=2).stderr)

    def test_fat_binaries_whole_and_damaged(self):
        for mode in ["none", "speed", "size"]:
            with self.subTest(mode):
                self.build("-fatbin", f"--compress-mode={mode}", "-arch=compute_80", "racy.cu")
                self.assertIn("racy.fatbin (as PTX):", self.check("racy.fatbin", status=1))
        whole = (self.folder / "racy.fatbin").read_bytes()
        for damaged in [whole[:-9], whole[:20], whole[:-200] + bytes(200)]:
            (self.folder / "racy.fatbin").write_bytes(damaged)
            self.assertIn("build it again", self.check("racy.fatbin", status=2))

    def test_a_cubin_keeps_its_source_lines(self):
        self.build("-cubin", "-lineinfo", "racy.cu")
        report = self.check("racy.cubin", status=1)
        self.assertIn("racy.cu:2", report)
        self.assertIn("racy.cu:4", report)

    def test_code_with_no_ptx_is_told_the_flag(self):
        self.build("-c", "-gencode", "arch=compute_80,code=sm_80", "racy.cu")
        self.assertIn("-lineinfo", self.check("racy.o", status=2))
        self.build("racy.o", "sound.cu", "-o", "program")
        self.assertIn("-lineinfo", self.check("program", status=3))
        self.assertIn("no CUDA kernel", self.check("/bin/sh", status=2))

    def test_the_architecture_picks_the_ptx(self):
        (self.folder / "both.cu").write_text(f"#if __CUDA_ARCH__ >= 900\n{RACY}#else\n{SOUND}#endif\n")
        self.build("-fatbin", *(f"-gencode=arch=compute_{n},code=compute_{n}" for n in (80, 90)), "both.cu")
        self.check("both.fatbin", status=1)
        self.check("both.fatbin", "--arch", "sm_86", status=0)


if __name__ == "__main__":
    need(NVCC, "nvcc")
    unittest.main()
