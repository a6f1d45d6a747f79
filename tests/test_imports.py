"""Heavy libraries are loaded only by the code that needs them."""

import subprocess
import sys
from pathlib import Path

HEAVY_MODULES = {"mcp", "qdrant_client", "torch", "transformers"}
UNIT_TESTS = ["analysis/test_analyzer.py", "highlight", "search/test_fusion.py", "sparse", "test_ids.py", "utils"]


def test_unit_tests_load_no_heavy_library():
    paths = [str(Path(__file__).parent / "core" / path) for path in UNIT_TESTS]
    script = f"""
import sys, pytest
exit_code = pytest.main(["-q", "-p", "no:cacheprovider", *{paths!r}])
print(int(exit_code), sorted({HEAVY_MODULES!r} & sys.modules.keys()))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines()[-1] == "0 []", output
