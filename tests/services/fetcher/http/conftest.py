import ssl
from contextlib import ExitStack, closing

import pytest
import trustme

from devtools.web import Web
from support.client import Client


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda *args, **options: stack.enter_context(Web(*args, **options))


@pytest.fixture
def spool(tmp_path):
    (tmp_path / "spool").mkdir()
    return tmp_path / "spool"


@pytest.fixture
def new_client(stack, spool):
    return lambda **options: stack.enter_context(closing(Client(spool, **options)))


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture(scope="session")
def ca_file(authority, tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "ca.pem"
    authority.cert_pem.write_to_path(path)
    return path


@pytest.fixture(scope="session")
def certified(authority):
    def context(*names, **options):
        server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(*names, **options).configure_cert(server)
        return server

    return context
