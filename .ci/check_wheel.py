"""Install the package into a clean environment outside the checkout, and run two studies there.

usage: python .ci/check_wheel.py [--git] [--full] [--python PYTHON]
"""

import argparse
import csv
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")
QUICK_START = ("distribution=ball", "d=2", "eps=0.1", "delta=0.1", "out=runs/first")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--git", action="store_true", help="install HEAD by git URL, not a wheel")
    parser.add_argument("--full", action="store_true", help="run the whole flagship")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="path with spaces ") as name:
        place = Path(name)
        python = install(options.python, place, options.git)
        (package,) = place.glob("env/**/site-packages/ksvm_exp")
        for path in (package, *package.rglob("*")):
            path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
        subprocess.run([python, "-m", "ksvm_exp", *QUICK_START], cwd=place, check=True)
        check(place / "runs/first", "definition")
        smaller = [] if options.full else ["d=[2,4]", "trials=80", "eps=[0.2,0.1]", "n_jobs=1"]
        flagship = [python, "-m", "ksvm_exp", "sweep=rbf_bounded", *smaller]
        subprocess.run(flagship, cwd=place, check=True)
        (run,) = place.glob("runs/rbf_bounded-*")
        check(run, "n_vs_d")
    print("The installed package runs the quick start and the flagship.")


def install(base_python: str, place: Path, from_git: bool) -> Path:
    subprocess.run([base_python, "-m", "venv", place / "env"], check=True)
    python = place / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
    source = f"git+{ROOT.as_uri()}"
    if not from_git:
        subprocess.run([python, *PIP, "wheel", "--no-deps", "-w", place, ROOT], check=True)
        source = str(*place.glob("*.whl"))
    pinned = ["-c", ROOT / "constraints.txt"]
    subprocess.run([python, *PIP, "install", "--no-compile", *pinned, source], check=True)
    return python


def check(run: Path, figure: str) -> None:
    with (run / "complexity.csv").open(encoding="utf-8") as file:
        statuses = [row["status"] for row in csv.DictReader(file)]
    if statuses.count("resolved") < 0.95 * len(statuses):
        sys.exit(f"too few rows are resolved: {statuses}")
    for name in ("report.html", f"figures/{figure}.pdf"):
        if not (run / name).is_file():
            sys.exit(f"{name} is missing")


if __name__ == "__main__":
    main()
