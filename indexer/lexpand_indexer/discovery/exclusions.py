"""The built-in exclusions, which apply in addition to a project's ignore files, and their skip reasons."""

import os
import re
from pathlib import Path

LEXPAND_IGNORE = ".lexpandignore"
GIT_IGNORE = ".gitignore"
IGNORE_FILES = frozenset({GIT_IGNORE, LEXPAND_IGNORE})
# Excluded without a skip record, so they are never reported.
SILENTLY_EXCLUDED_NAMES = frozenset({".git", ".hg", ".svn", ".jj", "__pycache__", ".DS_Store"})
# A directory with one of these entries is a virtual environment or a cache, whatever its name.
ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
GENERATED_DIRECTORY = "is a dependency or build directory"

_DEPENDENCY_NAMES = """
    node_modules bower_components jspm_packages site-packages __pycache__ __pypackages__ .venv .tox .nox .eggs .yarn
    .mypy_cache .pytest_cache .ruff_cache .hypothesis .ipynb_checkpoints .cache .parcel-cache .turbo .next .nuxt
    .svelte-kit .gradle .terraform .dart_tool .idea .vs CMakeFiles DerivedData htmlcov
"""
_DEPENDENCY_DIRECTORIES = frozenset(_DEPENDENCY_NAMES.split())
# Source trees use these names too (a package called build), so they count only in a root or beside a manifest.
_OUTPUT_DIRECTORIES = frozenset(
    {"build", "_build", "dist", "target", "out", "obj", "vendor", "deps", "Pods", "coverage", "venv"}
)
_MANIFEST = re.compile(
    r"package\.json|pyproject\.toml|setup\.py|conf\.py|Cargo\.toml|go\.mod|pom\.xml|build\.(gradle(\.kts)?|sbt)"
    r"|CMakeLists\.txt|composer\.json|Gemfile|Podfile|mix\.exs|pubspec\.yaml|.*\.csproj"
)
_FILE_RULES = [
    (re.compile(pattern, re.IGNORECASE | re.VERBOSE | re.DOTALL), reason)
    for pattern, reason in (
        (r".*[.-]lock\.(json|ya?ml|hcl) | .*\.lock(b|file)? | npm-shrinkwrap\.json | go\.sum", "is a lock file"),
        (r".*[.-]min\.(m?js|css) | .*\.(m?js|css|ts)\.map", "is minified"),
        (r".*~ | ~\$.* | \.~lock\..* | \.?\#.*\# | .*\.(sw[a-p]|tmp|bak|orig)", "is a temporary or backup file"),
        (r".*\.svg", "is an image"),
        (r"\.\w*ignore", "is a list of ignore rules"),
    )
]


def is_dependency_directory(name: str) -> bool:
    """Return whether `name` is used only for installed dependencies or caches."""
    return name in _DEPENDENCY_DIRECTORIES or name.endswith(".egg-info")


def is_output_directory(parent: str, name: str, *, is_parent_root: bool) -> bool:
    """Return whether the directory `name` in `parent` probably contains build output or vendored code."""
    if name not in _OUTPUT_DIRECTORIES or os.path.lexists(os.path.join(parent, name, "__init__.py")):
        return False
    return is_parent_root or any(map(_MANIFEST.fullmatch, os.listdir(parent)))


def get_file_exclusion_reason(file: Path) -> str | None:
    """Return the skip reason if the name of `file` shows that it has no searchable text."""
    return next((reason for pattern, reason in _FILE_RULES if pattern.fullmatch(file.name)), None)
