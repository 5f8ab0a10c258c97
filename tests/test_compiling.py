import os
import subprocess
import sys

LOOP = """
import sys
from swap_ensemble.compiling import compiler
from step import step

@compiler()
def loop(x):
    return step(x)

print(loop(1), len(loop.stats.cache_hits), "numba.np.linalg" in sys.modules)
"""
STEP = "from numba import njit\nstep = njit(lambda x: x + {})"


def test_a_loop_is_loaded_without_the_compiler_until_what_it_calls_is_changed(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)

    def run(added):
        (tmp_path / "step.py").write_text(STEP.format(added))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, tmp_path / "loop.py"]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert run(1) == ["2", "0", "True"]
    assert run(1) == ["2", "1", "False"]
    assert run(10) == ["11", "0", "True"]
