"""The dispatcher's end of the control socket. The kernel names each caller; nothing that it says is proof."""

import json
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import SocketAttribute, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from swarm.dispatcher.reporting.control import LINK
from swarm.errors import SwarmError
from swarm.workers.callers import peer_pid

LARGEST_REQUEST = 4 * 2**20
_PREFIX = "swarm-control-"
Handler = Callable[[dict[str, Any], int], Awaitable[dict[str, Any]]]


@asynccontextmanager
async def serving(folder: Path, handler: Handler) -> AsyncIterator[None]:
    link = folder / LINK
    _remove(link)
    path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir="/tmp"), "socket")
    link.symlink_to(path)
    try:
        async with await anyio.create_unix_listener(path) as listener, anyio.create_task_group() as group:
            group.start_soon(listener.serve, lambda stream: _converse(stream, handler))
            yield
            group.cancel_scope.cancel()
    finally:
        _remove(link)


def _remove(link: Path) -> None:
    with suppress(FileNotFoundError):
        if (folder := link.readlink().parent).name.startswith(_PREFIX):
            shutil.rmtree(folder, ignore_errors=True)
        link.unlink()


async def _converse(stream: SocketStream, handler: Handler) -> None:
    async with stream:
        with suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError):
            pid = peer_pid(stream.extra(SocketAttribute.raw_socket))
            line = await BufferedByteReceiveStream(stream).receive_until(b"\n", LARGEST_REQUEST)
            try:
                reply = await handler(json.loads(line), pid)
            except SwarmError as error:
                reply = {"error": error.message, "hint": error.hint, "status": error.status}
            except Exception as error:  # no caller may bring the run down
                reply = {"error": f"The dispatcher could not do that: {error!r}", "hint": "", "status": 1}
            with anyio.move_on_after(1, shield=True):  # a caller who hears nothing would deliver the report again
                await stream.send(json.dumps(reply).encode() + b"\n")
