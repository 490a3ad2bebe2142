"""--ptxas, with the mock driver. It runs PTX, so the stand-in for ptxas hands on what it is given."""
import unittest

from support import MOCK_GPU, SIM, Case

PTXAS = '''#!/bin/sh
if [ "$1" = --version ]; then
  echo "ptxas: NVIDIA (R) Ptx optimizing assembler"
  echo "Cuda compilation tools, release {release}, V{release}.7"
  exit
fi
[ "$1" != -lineinfo ] || shift
echo "$1" >> "$0.log"
{assemble}
'''
TEST = "HostReuse+mapped-kernel"
BRIEFLY = ["--no-twins", "--seconds", "0.05"]


class Assembler(Case):
    def ptxas(self, name="ptxas", release="12.9", assemble='cp "$2" "$4"'):
        program = self.folder / name
        program.write_text(PTXAS.format(release=release, assemble=assemble))
        program.chmod(0o755)
        return str(program)

    def run_with(self, ptxas, test=TEST, status=0):
        return self.records("run", test, *BRIEFLY, "--ptxas", ptxas, env=MOCK_GPU, status=status)[0]

    def test_it_makes_the_code_and_is_named_in_the_result(self):
        program = self.ptxas("my ptxas")
        record = self.run_with("./my ptxas")
        self.assertEqual((record["status"], record["assembler"]), ("ran", "ptxas 12.9.7"))
        self.assertTrue(record["driver"].endswith(", ptxas 12.9.7"), record["driver"])
        self.assertIn(f"--ptxas '{program}'", record["replay"])
        self.assertEqual(set((self.folder / "my ptxas.log").read_text().split()), {"-arch=sm_90"})
        report = self.fenceline("run", TEST, *BRIEFLY, "--ptxas", program, env=MOCK_GPU).stdout
        self.assertIn("with ptxas 12.9.7:", report)

    def test_a_name_is_looked_for_on_the_path(self):
        self.ptxas("ptxas-12")
        records = self.records("run", TEST, *BRIEFLY, "--ptxas", "ptxas-12",
                               env={**MOCK_GPU, "PATH": f"{self.folder}:/usr/bin:/bin"})
        self.assertEqual(records[0]["assembler"], "ptxas 12.9.7")

    def test_a_config_file_prefers_the_program_beside_it_from_any_folder(self):
        (self.folder / "bin").mkdir()
        self.ptxas("bin/ptxas", "12.6")
        self.ptxas("ptxas", "12.4")
        (self.folder / "nightly").mkdir()
        for config, wanted in (("here.conf", "ptxas 12.4.7"), ("nightly/there.conf", "ptxas 12.6.7")):
            (self.folder / config).write_text("ptxas =\u00a0ptxas\n", encoding="utf-8")
            records = self.records("sweep", TEST, "--db", "a.db", "--config", config, "--retries", "0",
                                   env={**MOCK_GPU, "PATH": f"{self.folder}/bin:/usr/bin:/bin"})
            self.assertEqual(records[0]["assembler"], wanted)

    def test_the_driver_never_steps_in_for_it(self):
        for assemble, reason in [('echo "$2, line 3; error : no good" >&2; exit 255', "PTX, line 3; error : no good"),
                                 ("true", "ptxas 12.9.7 made no code")]:
            for test in (TEST, "MP"):
                record = self.run_with(self.ptxas(assemble=assemble), test, status=3)
                self.assertEqual(record["status"], "failed")
                self.assertIn(reason, record["failed"])

    def test_a_target_keeps_its_suffix(self):
        self.run_with(self.ptxas(assemble="false"), "Wgmma+reuse+barrier-wait", status=3)
        # The tally is a module apart, with no suffix.
        self.assertEqual(set((self.folder / "ptxas.log").read_text().split()), {"-arch=sm_90a", "-arch=sm_90"})

    def test_a_test_too_new_for_it_is_skipped(self):
        record = self.run_with(self.ptxas(release="11.8"), "Bulk-load+barrier-only", status=3)
        self.assertRegex(record["skipped"], r"it needs PTX 8\.\d, which ptxas 11\.8\.7 does not read")

    def test_what_is_no_assembler_is_refused(self):
        for words, status, reason in [(["--ptxas", "./absent"], 3, "no such program"),
                                      (["--ptxas", str(self.folder)], 2, "that is a folder"),
                                      (["--ptxas", ""], 2, "the value is empty"),
                                      (["--ptxas", "true"], 2, "does not answer --version as ptxas does"),
                                      (["--ptxas", self.ptxas(), *SIM], 2, "only the cuda back end")]:
            self.assertIn(reason, self.fenceline("run", TEST, *words, env=MOCK_GPU, status=status).stderr)

    def test_a_sweep_takes_several(self):
        old, older = self.ptxas("old"), self.ptxas("older", "12.4")
        sweep = ["sweep", TEST, "HostReuse+pinned", "--db", "a.db", "--retries", "0", "--ptxas", old]
        records = self.records(*sweep, "--ptxas", "driver", "--ptxas", older, env={**MOCK_GPU, "MOCK_CUDA_GPUS": "2"})
        for number in (0, 1):
            used = [record.get("assembler") for record in records if record["device_number"] == number]
            self.assertEqual(used, 2 * ["ptxas 12.9.7"] + 2 * [None] + 2 * ["ptxas 12.4.7"])
        self.assertEqual(self.sql("a.db", "SELECT count(DISTINCT sweep), count(DISTINCT device) FROM results"),
                         [(1, 6)])
        self.assertIn("named twice", self.fenceline(*sweep, "--ptxas", old, env=MOCK_GPU, status=2).stderr)
        self.assertIn("only a sweep", self.fenceline("run", TEST, "--ptxas", old, "--ptxas", older, env=MOCK_GPU,
                                                     status=2).stderr)

    def test_a_store_keeps_assemblers_apart_and_never_runs_one_by_itself(self):
        program = self.ptxas()
        (self.folder / "nightly").mkdir()
        (self.folder / "nightly/old.conf").write_text("ptxas = ../ptxas\n")
        for words in ([], ["--config", "nightly/old.conf"]):
            self.fenceline("sweep", TEST, "--db", "a.db", "--device", "0", "--retries", "0", *words, env=MOCK_GPU)
        rows = self.sql("a.db", "SELECT r.id, compiler, sweep, device FROM results r ORDER BY r.id")
        self.assertEqual([row[1].split()[0] for row in rows], ["driver", "ptxas"])
        self.assertEqual([len({row[column] for row in rows}) for column in (2, 3)], [2, 2])

        (self.folder / "ptxas.log").unlink()
        replay = ["replay", "a.db", str(rows[1][0]), "--seconds", "0.05"]
        self.assertIn("assembled by ptxas 12.9.7; name that with --ptxas",
                      self.fenceline(*replay, env=MOCK_GPU, status=2).stderr)
        self.assertFalse((self.folder / "ptxas.log").exists())
        record = self.records(*replay, "--ptxas", program, env=MOCK_GPU)[0]
        self.assertEqual((record["assembler"], record["replay"].split()[-1]), ("ptxas 12.9.7", program))
        line = f"fenceline replay a.db {rows[1][0]} --ptxas {program}"
        self.assertEqual((record["replay"], self.records("report", "a.db")[1]["replay"]), (line, line))
        self.assertIn(line, self.fenceline("report", "a.db", "--format", "csv").stdout)


if __name__ == "__main__":
    unittest.main()
