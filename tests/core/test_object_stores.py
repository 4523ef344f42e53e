"""Object stores that are slow, elsewhere or incomplete. The server stands in for S3's documented replies."""

import socket
import threading
import time

import pytest

from devtools.web import Reply, Web
from hostwise_config.settings.output import Output
from hostwise_core.errors import OutputError
from hostwise_core.files import open_files


def bucket(endpoint, **more):
    keys = {"access_key_id": "tester", "secret_access_key": "secret", "retries": 0}
    return open_files(Output(path="s3://crawls", object_store=keys | {"endpoint": endpoint} | more))


def test_a_bucket_in_another_region_is_explained():
    moved = Reply("<Error><Code>PermanentRedirect</Code></Error>", 301, "application/xml")
    with Web(lambda _: moved) as web, pytest.raises(OutputError, match=r"another region. Set output\.object_store"):
        bucket(web.origins[0]).put_bytes("a", b"text")


def test_a_delete_does_not_need_the_bulk_call():
    with Web(lambda request: Reply(status=204 if request.method == "DELETE" else 501)) as web:
        bucket(web.origins[0]).delete("bodies/1")
    assert [(request.method, request.target) for request in web.log] == [("DELETE", "/crawls/bodies/1")]


def test_one_file_is_looked_up_without_a_listing():
    headers = {"Last-Modified": "Thu, 01 Jan 1970 00:01:00 GMT", "ETag": '"1"'}
    with Web({"/crawls/warc/a": Reply("text", headers=headers)}) as web:
        assert [bucket(web.origins[0]).written_at(name) for name in ("warc/a", "warc/b")] == [60, None]
    assert [request.method for request in web.log] == ["HEAD", "HEAD"]


@pytest.mark.slow
def test_an_upload_may_take_longer_than_the_timeout():
    size, timeout = 7 << 20, 3

    def slow_link(server):
        with server.accept()[0] as client, client.makefile("rb") as stream:
            while stream.readline().strip():
                pass
            time.sleep(timeout * 1.2)
            stream.read(size)
            client.sendall(b'HTTP/1.1 200 OK\r\nETag: "1"\r\nContent-Length: 0\r\n\r\n')

    with socket.create_server(("127.0.0.1", 0)) as server:
        (link := threading.Thread(target=slow_link, args=(server,), daemon=True)).start()
        bucket(f"http://127.0.0.1:{server.getsockname()[1]}", timeout=timeout).put_bytes("a", bytes(size))
        link.join(30)
    assert not link.is_alive()
