"""The real server and the real control, with no other service behind them."""

import asyncio
import socket
import threading
import time
from contextlib import ExitStack, closing

import pytest

from hostwise_config.secrets import Vault
from hostwise_config.settings import Settings
from hostwise_control.api import server as api
from hostwise_control.service import Control, shared_cluster
from hostwise_core.files import Folder
from hostwise_core.store import Database, Store
from hostwise_runtime.downloads import job_files
from support.api import Api


class LoneControl:
    """While `failure` is set, every call raises it. `records` is what a listing reads."""

    def __init__(self, settings, database, output):
        self.output, self.files = output, job_files(settings, Folder(output), None)
        self.control = Control(settings, Store(database), self, time.time, Vault(None), shared_cluster(settings))
        self.failure, self.records = None, ()

    def send(self, *_):
        pass

    async def run(self, action, *, durable=False):
        if self.failure:
            raise self.failure
        return action(self.control)

    def about(self, jobs, url):
        return (record for record in self.records if record.url == url)

    def scan(self, job, kind, after=""):
        return (record for record in self.records if isinstance(record, kind) and record.url > after)


@pytest.fixture
def serve(tmp_path_factory):
    """Call it with the `api` settings. The client that it gives has the server's `access`."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def wait_for(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    def start(**options):
        settings = Settings.model_validate({"api": options})
        database = cleanup.enter_context(closing(Database(tmp_path_factory.mktemp("control"))))
        access = LoneControl(settings, database, tmp_path_factory.mktemp("output"))
        listener = socket.create_server(("127.0.0.1", 0))
        server = wait_for(api.serve(access, settings.api, listener))
        cleanup.callback(lambda: wait_for(server.cleanup()))
        client = Api(listener.getsockname()[1], options.get("token"))
        client.access = access
        return client

    with closing(loop), ExitStack() as cleanup:
        cleanup.callback(thread.join)
        cleanup.callback(loop.call_soon_threadsafe, loop.stop)
        yield start
