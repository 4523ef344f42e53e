"""Serves Chromium to fetchers: each WebSocket connection gets a new browser, which ends with it.

A browser takes one client at a time, so a plain debugging port could not be shared or put behind a load balancer.
"""

import argparse
import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from tempfile import TemporaryDirectory

from aiohttp import WSMsgType, web

from hostwise_fetcher.transports.browser.chromium import FAIL_CLOSED_FLAGS

log = logging.getLogger(__name__)

MAX_MESSAGE_SIZE = 256 * 1024 * 1024
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # it needs system calls that a restricted container is denied
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--log-level=3",  # only what is fatal
    "--no-first-run",
    "--no-startup-window",
    *FAIL_CLOSED_FLAGS,
)
# Chromium reads commands from descriptor 3 and answers on 4, ending each message with a NUL.
ON_PIPES = ("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh")


@asynccontextmanager
async def chromium(executable: str) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    with TemporaryDirectory(prefix="chromium-", ignore_cleanup_errors=True) as folder:
        process = await asyncio.create_subprocess_exec(
            *ON_PIPES,
            executable,
            *FLAGS,
            f"--user-data-dir={folder}/profile",
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"HOME": folder, "TMPDIR": folder},
            limit=MAX_MESSAGE_SIZE,
            start_new_session=True,
        )
        assert process.stdout and process.stdin
        try:
            yield process.stdout, process.stdin
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


async def relay_answers(answers: asyncio.StreamReader, client: web.WebSocketResponse) -> None:
    with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError):
        while True:
            await client.send_frame((await answers.readuntil(b"\0"))[:-1], WSMsgType.TEXT)
    await client.close()


async def relay_commands(client: web.WebSocketResponse, commands: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        async for message in client:
            if message.type is WSMsgType.TEXT:
                commands.write(message.data.encode() + b"\0")
                await commands.drain()


def application(executable: str, browsers: int) -> web.Application:
    places = asyncio.Semaphore(browsers)

    async def lend(request: web.Request) -> web.StreamResponse:
        if "Origin" in request.headers:
            raise web.HTTPForbidden(text="Web pages may not connect.")
        try:
            await asyncio.wait_for(places.acquire(), 2)  # a fetcher's last browser may still be closing
        except TimeoutError:
            log.warning("All %d browsers are in use", browsers)
            raise web.HTTPServiceUnavailable(text="All browsers are in use.") from None
        try:
            # The heartbeat frees the browser of a fetcher whose node has vanished.
            client = web.WebSocketResponse(heartbeat=60, max_msg_size=MAX_MESSAGE_SIZE, compress=False)
            await client.prepare(request)
            async with chromium(executable) as (answers, commands):
                answering = asyncio.create_task(relay_answers(answers, client))
                try:
                    await relay_commands(client, commands)
                finally:
                    answering.cancel()
            return client
        finally:
            places.release()

    async def health(request: web.Request) -> web.Response:
        return web.Response(text="ok")

    app = web.Application()
    app.add_routes([web.get("/", lend), web.get("/healthz", health)])
    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="empty for every address")
    parser.add_argument("--port", type=int, default=9222)
    parser.add_argument("--browsers", type=int, default=8, help="the most that run at once")
    parser.add_argument("--executable", default="chromium")
    arguments = parser.parse_args()
    app = application(arguments.executable, arguments.browsers)
    web.run_app(app, host=arguments.host, port=arguments.port, shutdown_timeout=2, print=None)


if __name__ == "__main__":
    main()
