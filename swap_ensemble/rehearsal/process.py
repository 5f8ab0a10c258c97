"""`serve` as a process of its own, which can be killed."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import requests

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

    def wait_until_up(self, *, replayed: bool = True) -> float:
        """Wait until it takes votes and has ``replayed`` its log, and say how long that took."""
        session = requests.Session()
        session.trust_env = False
        while self.process.poll() is None and time.monotonic() - self._started < START_SECONDS:
            with suppress(requests.RequestException):
                health = session.get(f"{self.address}/health", timeout=START_SECONDS).json()
                if not (replayed and health["replaying"]):
                    return time.monotonic() - self._started
            time.sleep(0.05)
        raise SwapEnsembleError(f"The service did not start:\n{self.log.read_text()[-2000:]}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """Stop it cleanly, and return its exit code."""
        self.process.terminate()
        return self.process.wait(START_SECONDS)
