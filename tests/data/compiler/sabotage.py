#!/usr/bin/env python3
"""sabotage.py PATTERN REPLACEMENT COMPILER ARGUMENT...: runs a good compiler, then edits what it wrote."""
import re
import subprocess
import sys
from pathlib import Path

pattern, replacement, *command = sys.argv[1:]
done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
if done.returncode == 0 and "-o" in command:
    output = Path(command[command.index("-o") + 1])
    output.write_text(re.sub(pattern, replacement, output.read_text()))
print(done.stdout if "--version" in command else re.sub(pattern, replacement, done.stdout), end="")
sys.exit(done.returncode)
