"""Builds the programs and files that these tests check."""
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "workflows/compiler"))
from compilers import FENCELINE, NVCC, ROOT, Case, need  # noqa: E402, F401


def nvcc(*words, folder):
    subprocess.run([NVCC, *map(str, words)], cwd=folder, check=True)
