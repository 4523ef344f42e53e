"""The output on a real S3 server, which stops answering for a while."""

import json
import random
import signal
import time

from devtools.crawlers import until
from devtools.growing_sites import GrowingSites
from devtools.ports import reserve_port
from devtools.programs import require
from devtools.web import Reply, Web
from hostwise_config.settings.output import Output
from hostwise_core.files import open_files
from support.archives import serving


def seaweed(folder, port):
    rights = {"credentials": [{"accessKey": "tester", "secretKey": "not-for-logs"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [{"name": "tester"} | rights]}))
    ports = [f"-{part}.port{kind}={reserve_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    ports += [f"-s3.port={port}", f"-s3.port.grpc={reserve_port()}", "-s3.port.iceberg=0"]
    command = [require("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-s3", *ports]
    command += ["-s3.config=s3.json", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0", "-master.peers=none"]
    return serving(command, port, folder)


def test_a_failing_store_pauses_the_crawl_and_loses_nothing(start_cluster, tmp_path_factory):
    port, large = reserve_port(), random.Random(1).randbytes(2_000_000)
    store = {"endpoint": f"http://127.0.0.1:{port}", "access_key_id": "tester", "secret_access_key": "not-for-logs"}
    with (
        seaweed(tmp_path_factory.mktemp("s3"), port) as server,
        GrowingSites(2) as web,
        Web({"/large": Reply(large, type="x/y")}) as downloads,
    ):
        files = open_files(Output(path="s3://crawls/out", object_store=store | {"retries": 10}))
        files.put_bytes("ready", b"yes")
        output = {"path": "s3://crawls/out", "max_file_age": 1, "object_store": store | {"timeout": 2, "retries": 0}}
        it = start_cluster(
            "all", settings={f"output.{key}": value for key, value in output.items()} | {"politeness.delay": 0.1}
        )
        job = it.submit(*web.seeds)
        web.wait_for_progress()

        server.send_signal(signal.SIGSTOP)
        download = it.submit(url := f"{downloads.origins[0]}/large")
        assert "cannot write s3://crawls/out" in until(lambda: it.api("overview")["hold"], "dispatch is held")
        until(lambda: time.monotonic() - web.log[-1].start > 2, "requests stop")
        assert "Paused, with nothing lost" in it.replicas["all"].said
        assert it.get("all", "/healthz")
        server.send_signal(signal.SIGCONT)

        web.wait_for_progress()
        web.stop_growing()
        it.finished(job)
        it.finished(download)
        until(lambda: not list(files.list("bodies/")), "the large body is cleaned up")
        for name, _ in files.list(""):
            (it.out / name).parent.mkdir(parents=True, exist_ok=True)
            (it.out / name).write_bytes(b"".join(files.read(name)))
    assert web.audit(it) == (0, 0, 0)
    assert [each.payload for each in it.records() if (each.url, each.type) == (url, "response")] == [large]
    assert "not-for-logs" not in it.replicas["all"].said
