"""Known faults are found, good output is kept, and each way to spoil good output is caught."""
import os
import shutil
import unittest

from compilers import CLANG, NVCC, CompilerCase, need, needs, sabotaged

PUBLISH = "Publish+st+ld+gpu"
WAIT_THEN_BARRIER = "Copy+wait+barrier+cta+shared.x"
GOOD_PTX = ["--spelling", "legacy", "--no-sass"]


class KnownFaults(CompilerCase):
    def lost_in_suite(self, compiler, arch, spelling, status):
        records = self.records("compiler", "--via", compiler, "--arch", arch, "--spelling", spelling, "--no-sass",
                               status=status)
        self.assertNotIn("inconclusive", [record["verdict"] for record in records])
        return {record["test"]: record for record in records if record["verdict"] != "kept"}

    @needs("clang++-19")
    def test_clang_19_drops_the_order_of_an_atomic_and_crashes_on_acquire_loads(self):
        found = self.lost_in_suite("clang++-19", "sm_90", "gnu_builtins", 1)
        self.assertEqual(found[PUBLISH]["verdict"], "crashed")
        case = found["Publish+add+add+gpu"]["cases"][0]
        self.assertEqual(case["verdict"], "lost")
        self.assertIn("__ATOMIC_ACQ_REL", case["threads"][0]["source"])
        self.assertIn("atom.global.add", case["threads"][0]["output"])
        self.assertIn("reads x=0", case["witness"])

    @needs("clang++-19")
    def test_clang_19_waits_for_a_load_to_lds_after_the_barrier(self):
        found = self.lost_in_suite("clang++-19", "gfx942", "load_lds", 1)
        self.assertEqual(found["Copy+barrier+cta+shared.x"]["verdict"], "lost")
        self.assertNotIn(WAIT_THEN_BARRIER, found)

    @needs("clang++-22")
    def test_clang_22_waits_before_it(self):
        self.assertEqual(self.lost_in_suite("clang++-22", "gfx942", "load_lds", 0), {})

    @needs("clang++-19")
    def test_clang_19_does_not_wait_to_release_in_cu_mode(self):
        self.assertEqual(self.verdicts("Publish+st+ld+cta", PUBLISH, "--via", f"{CLANG} -mcumode", "--arch", "gfx1100",
                                       "--spelling", "hip_builtins", status=1), ["lost", "kept"])

    @needs("clang++-19")
    def test_clang_19_does_not_wait_for_a_write_back_that_follows_no_access(self):
        tests = ["Relay+barrier+gpu", "Relay+gpu", PUBLISH]
        self.assertEqual(self.verdicts(*tests, "--via", CLANG, "--arch", "gfx942", "--spelling", "hip_builtins",
                                       status=1), ["lost", "kept", "kept"])


class WholeKernels(CompilerCase):
    def test_right_kernels_are_kept(self):
        self.assertEqual(self.verdicts("--family", "kernels", "--count", "4", "--via", CLANG, "--arch", "sm_90a"),
                         ["kept"] * 4)

    def test_a_lost_wait_and_wrong_arithmetic_are_found(self):
        for pattern, replacement, reason in [(r"cp\.async\.wait_group \d;", "", "no wait for it"),
                                             (r"setp\.ne", "setp.eq", "wrong data")]:
            [record] = self.records("compiler", "Kernel+groups.rotated", "--arch", "sm_80",
                                    "--via", sabotaged(CLANG, pattern, replacement), status=1)
            self.assertIn(reason, record["reason"])

    def test_amd_output_is_compiled_and_never_called_kept(self):
        [record] = self.records("compiler", "Kernel+g2+plain.ragged+lock", "--via", CLANG, "--arch", "gfx942", status=3)
        self.assertIn("it compiles", record["reason"])


class Triton(CompilerCase):
    """A shell script stands for the Python: it loses a barrier in each scan, and crashes on each gather."""
    PYTHON = r"""
        [ $# = 1 ] && exec echo Triton 9.9
        shift 3
        for program; do
            grep -q tl.gather "$program" && kill -SEGV $$
            grep -q tl.cumsum "$program" && barrier= || barrier='bar.sync 0;'
            echo '{"num_warps": 2, "shared": 0}' > "${program%.py}.json"
            echo ".version 8.0 .target sm_90 .address_size 64
                  .visible .entry k(.param .u64 a, .param .u64 b, .param .u64 out, .param .u32 turns) {
                  .shared .b32 word; .reg .b32 %t; .reg .pred %p; mov.u32 %t, %tid.x; setp.eq.u32 %p, %t, 0;
                  @%p st.shared.u32 [word], 1; $barrier ld.shared.u32 %t, [word]; }" > "${program%.py}.ptx"
        done"""

    def test_findings_are_grouped_shrunk_and_saved(self):
        names = ["Triton+dot", "Triton+w8+dot.s2+looped.row-scan", "Triton+load+after.gather.total",
                 "Triton+load.m64+after.column-scan"]
        records = self.records("compiler", *names, "--via", "triton", "--python", self.script("python", self.PYTHON),
                               "--reproducers", str(self.folder / "reports"), status=1)
        self.assertEqual([record["verdict"] for record in records], ["kept", "lost", "crashed", "lost"])
        self.assertEqual(records[1]["notes"], records[3]["notes"])
        self.assertIn("the smallest is Triton+dot+looped.row-scan,", records[1]["notes"][0])
        reports = [path.read_text() for path in self.folder.glob("reports/*/README.md")]
        self.assertEqual(sorted("tl.cumsum" in text and "fenceline check" in text for text in reports), [False, True])

    def test_a_python_with_no_triton_is_no_finding(self):
        python = self.script("python", "echo \"ModuleNotFoundError: No module named 'triton'\" >&2; exit 1")
        self.assertIn("--python", self.fenceline("compiler", "--via", "triton", "--python", python, status=3).stderr)


class GoodOutput(CompilerCase):
    TESTS = [PUBLISH, "Publish+cas+cas+cta+shared.xf", "Publish+after-load+sys", "Dekker+cta", "Dekker+no-fence+gpu",
             "Reuse+barrier+cta+shared.x", "LB+data+data", "MP+warp-sync"]

    def test_is_kept_at_every_level(self):
        for arch in ["sm_90", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]:
            spellings = "legacy" if arch == "sm_90" else "gnu_builtins+seq_cst"
            with self.subTest(arch):
                self.assertEqual(set(self.verdicts(*self.TESTS, "--via", CLANG, "--arch", arch, "-O", "0,1,3",
                                                   "--spelling", spellings, "--no-sass")), {"kept"})

    @unittest.skipUnless(NVCC, "needs the CUDA toolkit")
    def test_nvrtc_keeps_each_spelling(self):
        records = self.records("compiler", PUBLISH, WAIT_THEN_BARRIER, "Bulk-load+mbarrier", "--via", "nvrtc")
        self.assertLessEqual({"atomic_ref", "atomic_ref+seq_cst", "legacy", "pipeline", "intrinsics", "groups"},
                             {case["spelling"] for record in records for case in record["cases"]})

    def test_a_racy_source_promises_nothing(self):
        via = sabotaged(CLANG, r"membar\.gl;", "")
        [record] = self.records("compiler", "MP+weak-data+release+acquire", "--via", via, *GOOD_PTX)
        self.assertTrue(record["cases"][0]["racy"])

    def test_needless_strength_is_a_note(self):
        [record] = self.records("compiler", PUBLISH, "--via", sabotaged(CLANG, r"membar\.gl", "membar.sys"), *GOOD_PTX)
        self.assertEqual(record["notes"],
                         ["'membar.sys' is stronger than needed: the source's widest ordering has device scope"])
        self.assertEqual(self.records("compiler", PUBLISH, "--via", CLANG, *GOOD_PTX)[0]["notes"], [])

    def test_what_cannot_be_lifted_is_inconclusive(self):
        for arch, pattern, spoiled in [("sm_90", r"membar\.gl", "fence.proxy.alias"), ("sm_90", r"ret;", "ret; }"),
                                       ("gfx942", "buffer_inv", "buffer_mystery"), ("gfx942", "s_endpgm", "")]:
            with self.subTest(spoiled):
                via = sabotaged(CLANG, pattern, spoiled)
                self.assertEqual(self.verdicts(PUBLISH, "--via", via, "--arch", arch, *GOOD_PTX, status=3),
                                 ["inconclusive"])


class Sabotage(CompilerCase):
    def assert_caught(self, compiler, options, edits):
        tests = sorted({test for test, _, _ in edits})
        self.assertEqual(set(self.verdicts(*tests, "--via", compiler, *options)), {"kept"})
        for test, pattern, replacement in edits:
            with self.subTest(options=options, pattern=pattern):
                via = sabotaged(compiler, pattern, replacement)
                self.assertEqual(self.verdicts(test, "--via", via, *options, status=1), ["lost"])

    SWAP = (WAIT_THEN_BARRIER, r"(cp\.async\.wait_group 0;)((?s:.*?))(bar(?:rier)?\.sync\s+0;)", r"\3\2\1")

    def test_ptx_from_clang(self):
        self.assert_caught(CLANG, GOOD_PTX, [
            (PUBLISH, r"membar\.gl;", ""),
            (PUBLISH, r"membar\.gl", "membar.cta"),
            self.SWAP,
            ("Dekker+gpu", r"membar\.gl", "fence.acq_rel.gpu"),
            ("Reread+gpu", r"ld\.volatile", "ld"),
            (PUBLISH, r"ld\.global\.u32", "ld.global.nc.u32"),
            ("Count+sys", r"atom\.sys", "atom.gpu"),
            ("Bulk-store+proxy-fence", r"fence\.proxy\.async;", "")])

    @unittest.skipUnless(NVCC, "needs nvcc")
    def test_ptx_from_nvcc(self):
        self.assert_caught(NVCC, GOOD_PTX, [(PUBLISH, r"membar\.gl;", ""), (PUBLISH, r"\.gl;", ".cta;"), self.SWAP])

    def test_amd_assembly(self):
        edits = {
            "gfx942": [(PUBLISH, "buffer_wbl2 sc1", ""), (PUBLISH, "buffer_inv sc1", "buffer_inv sc0"),
                       (PUBLISH, r"(global_load.*)sc1", r"\1sc0"),
                       (PUBLISH, r"(wbl2 sc1\s+s_waitcnt) vmcnt\(0\)", r"\1 lgkmcnt(0)"),
                       ("Publish+barrier+cta+shared.x", r"(s_waitcnt lgkmcnt\(0\))(\s+)(s_barrier)", r"\3\2\1")],
            "gfx90a": [(PUBLISH, "buffer_wbinvl1_vol", ""), ("Publish+st+ld+sys", "buffer_invl2", ""),
                       ("Publish+st+ld+sys", "buffer_wbl2", ""), ("Reread+gpu", r"s_waitcnt vmcnt\(.\)", "")],
            "gfx1100": [(PUBLISH, "buffer_gl1_inv", ""), ("Dekker+gpu", "s_waitcnt_vscnt.*", ""),
                        ("Publish+barrier+cta", "buffer_gl0_inv", ""), ("Reread+cta", " glc", ""),
                        (PUBLISH, r"(buffer_gl1_inv)(\s+)(buffer_gl0_inv)", r"\3\2\1")],
            "gfx1030": [(PUBLISH, "buffer_gl1_inv", ""), ("Reread+gpu", " dlc", "")],
            "gfx1201": [(PUBLISH, "global_inv scope:SCOPE_DEV", "global_inv scope:SCOPE_SE"),
                        (PUBLISH, "s_wait_storecnt.*", ""), ("Publish+st+ld+sys", "global_wb.*", ""),
                        ("Publish+barrier+cta", "global_inv.*", ""), ("Reread+gpu", "SCOPE_DEV", "SCOPE_SE")]}
        for arch, spoilers in edits.items():
            self.assert_caught(CLANG, ["--arch", arch, "--spelling", "hip_builtins"], spoilers)

    @needs("ptxas", "nvdisasm")
    def test_sass(self):
        options = ["--via", CLANG, "--spelling", "legacy"]
        self.assertTrue(self.records("compiler", PUBLISH, *options)[0]["cases"][0]["sass_checked"])
        marked = r"(.*//## .*\n.*{}.*\n)"
        for test, pattern, replacement in [
                (PUBLISH, "MEMBAR", "NOP"), (PUBLISH, r"\.GPU", ".CTA"), (PUBLISH, "CCTL", "NOP"),
                (PUBLISH, r"STRONG\.SYS", "STRONG.SM"),
                (WAIT_THEN_BARRIER, marked.format("DEPBAR.LE") + marked.format("BAR.SYNC"), r"\2\1")]:
            with self.subTest(pattern):
                self.script("bin/nvdisasm", f'exec {sabotaged(shutil.which("nvdisasm"), pattern, replacement)} "$@"')
                path = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}"}
                [record] = self.records("compiler", test, *options, env=path, status=1)
                self.assertIn("in the SASS", record["reason"])


class RunVia(CompilerCase):
    SIM = ["--backend", "sim", "--instances", "512", "--arch", "sm_90", "--spelling", "legacy"]

    def test_runs_the_compilers_own_code(self):
        tests = [PUBLISH, "MP+spin+acquire", WAIT_THEN_BARRIER, "Bulk-load+mbarrier", "MP+warp-sync"]
        for record in self.records("run", *tests, "--via", CLANG, *self.SIM):
            self.assertEqual((record["status"], record["forbidden"]), ("ran", 0))
            self.assertGreater(record["instances"], 0)
        via = sabotaged(CLANG, *Sabotage.SWAP[1:])
        [record] = self.records("run", WAIT_THEN_BARRIER, "--via", via, *self.SIM, status=1)
        self.assertGreater(record["forbidden"], 0)
        self.assertIn("--spelling legacy", record["replay"])

    def test_a_spin_that_gives_up_still_meets_the_barriers_of_its_loop(self):
        (self.folder / "loop.litmus").write_text("""PTX Loop
{ f=0; g=0; }
 P0@cta 0,gpu 0       | P1@cta 0,gpu 0      | P2@cta 1,gpu 0       ;
 ROUND:               | st.relaxed.gpu g, 1 | ld.relaxed.gpu r0, g ;
 bar.cta.sync 0       | ROUND:              | st.relaxed.gpu f, r0 ;
 POLL:                | bar.cta.sync 0      |                      ;
 ld.relaxed.gpu r0, f | add r1, r1, 1       |                      ;
 beq r0, 0, POLL      | blt r1, 2, ROUND    |                      ;
 add r1, r1, 1        |                     |                      ;
 blt r1, 2, ROUND     |                     |                      ;
exists (P0:r0 == 1)
""")
        [record] = self.records("run", "loop.litmus", "--via", CLANG, "-O", "0", *self.SIM)
        self.assertEqual((record["status"], record["forbidden"]), ("ran", 0))
        self.assertGreater(min(record["gave_up"], record["instances"]), 0)


if __name__ == "__main__":
    need(CLANG, "clang 18 or 19")
    unittest.main()
