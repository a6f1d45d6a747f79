"""Install Lexpand into .venv, then run the demo or the tests.

python run.py demo
python run.py test [PYTEST ARGUMENTS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = ROOT / ".venv"
PYTHON = VENV_DIRECTORY / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
MINIMUM_VERSION = (3, 15)
# The package to install, and the interpreter's arguments.
TASKS = {"demo": (".", ["examples/demo.py"]), "test": (".[dev]", ["-m", "pytest", "-n", "2", "--dist", "worksteal"])}


def create_environment():
    """Create .venv, unless it exists for this minor version of Python."""
    if PYTHON.exists():
        script = "import sys; print(sys.version_info[:2], end='')"
        if subprocess.check_output([PYTHON, "-c", script], text=True) == str(sys.version_info[:2]):
            return
    print(f"Creating {VENV_DIRECTORY}.", flush=True)
    venv.create(VENV_DIRECTORY, clear=True, with_pip=True, symlinks=os.name != "nt")


def install_package(task, package):
    """Install `package` if pyproject.toml has changed since the last run of `task`. Return pip's exit code."""
    requirements = (ROOT / "pyproject.toml").read_bytes()
    marker_file = VENV_DIRECTORY / f"installed-for-{task}"
    if marker_file.exists() and marker_file.read_bytes() == requirements:
        return 0
    print("Installing into .venv. The first time, this downloads PyTorch and takes a few minutes.", flush=True)
    exit_code = subprocess.call([PYTHON, "-m", "pip", "install", "--editable", package], cwd=ROOT)
    if not exit_code:
        marker_file.write_bytes(requirements)
    return exit_code


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        return __doc__
    if sys.version_info < MINIMUM_VERSION:
        return f"Lexpand needs Python 3.15 or later; {sys.executable} is {sys.version.split()[0]}."
    task, *arguments = sys.argv[1:]
    package, command = TASKS[task]
    create_environment()
    return install_package(task, package) or subprocess.call([PYTHON, *command, *arguments], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
