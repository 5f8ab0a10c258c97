"""`serve` as a process of its own, which can be killed."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from swap_ensemble.errors import SwapEnsembleError

START_SECONDS = 180


class ServiceProcess:
    """Runs on one free loopback port throughout, and appends what it prints to ``log``."""

    def __init__(self, arguments: Sequence[object], environ: Mapping[str, str], log: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"
        self.log = log
        words = (sys.executable, "-m", "swap_ensemble", "serve", *arguments, "--port", self.port)
        self._command = [str(word) for word in words]
        self._environ = {**os.environ, **environ}
        self.start_seconds = 0.0
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()

    def start(self) -> None:
        self._started = time.monotonic()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environ, stdout=log, stderr=log
            )

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    self.start_seconds = time.monotonic() - self._started
                    return
            time.sleep(0.02)
        raise SwapEnsembleError(f"The service did not start:\n{self.log.read_text()[-2000:]}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """Stop it cleanly, and return its exit code."""
        self.process.terminate()
        return self.process.wait(START_SECONDS)
