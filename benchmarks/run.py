"""Runs every benchmark, each in its own process, and prints the tables of docs/performance.md. Use an idle machine."""

import subprocess
import sys
from pathlib import Path

NETWORKS = ("speed", "accuracy", "tables", "chips", "race", "shapes", "scaling", "predict", "features")
OTHERS = ("control", "studies", "significance", "bbob", "cma_speed", "choosing", "kinds")

for name in NETWORKS + OTHERS:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
