"""Many requests, one flush to disk."""

import asyncio
from collections.abc import Callable


class GroupCommit:
    """Whatever arrives while one batch is being saved goes into the next."""

    def __init__(self, save: Callable[[list[bytes]], object]) -> None:
        self._save = save
        self._turn = asyncio.Lock()
        self._gathering: tuple[list[bytes], asyncio.Task[None]] | None = None

    async def submit(self, body: bytes) -> None:
        """Return once ``body`` is saved, or raise what saving its batch raised."""
        if self._gathering is None:
            batch: list[bytes] = []
            self._gathering = batch, asyncio.create_task(self._flush(batch))
        batch, flush = self._gathering
        batch.append(body)
        await asyncio.shield(flush)

    async def _flush(self, batch: list[bytes]) -> None:
        async with self._turn:
            self._gathering = None
            await asyncio.to_thread(self._save, batch)
