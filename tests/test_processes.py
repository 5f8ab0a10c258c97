"""Spare processes, each test in a process of its own, where no other thread runs."""

import subprocess
import sys

START = """
import os, signal, threading, time
import pyarrow as pa
from swap_ensemble.processes import spare_processes, start
pa.set_cpu_count(2)
"""


def run(script):
    """It returns only when every process that shares its output has ended."""
    command = [sys.executable, "-c", START + script]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def test_work_goes_elsewhere_only_within_the_block_and_without_other_threads():
    done = run("""
def is_here():
    return start(os.getpid)() == os.getpid()
with spare_processes(2):
    print(is_here())
print(is_here())
threading.Thread(target=time.sleep, args=[60], daemon=True).start()
with spare_processes(2):
    print(is_here())
""")
    assert done.stdout.split() == ["False", "True", "True"]


def test_a_process_that_dies_gives_an_error_with_a_remedy():
    done = run("""
with spare_processes(2):
    start(os._exit, 1)()
""")
    assert "SwapEnsembleError: A process of this command was killed" in done.stderr


def test_none_outlives_a_command_that_is_killed():
    done = run("""
with spare_processes(2):
    start(os.getpid)()
    os.kill(os.getpid(), signal.SIGKILL)
""")
    assert done.returncode == -9
