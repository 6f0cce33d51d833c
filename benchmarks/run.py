"""Runs every benchmark, each in its own process, and prints the tables of docs/performance.md. Use an idle machine."""

import subprocess
import sys
from pathlib import Path

for name in (
    "speed",
    "accuracy",
    "tables",
    "race",
    "shapes",
    "scaling",
    "predict",
    "studies",
    "bbob",
    "cma_speed",
    "choosing",
    "kinds",
):
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
