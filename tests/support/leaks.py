"""Looks for a secret in everything that a crawl leaves behind or can be asked."""

import gzip
import urllib.request
import zipfile

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from rocksdict import AccessType, Options, Rdict

from devtools.crawlers import Cluster
from hostwise_core.topics import Topic


def places_holding(secret, crawler, job):
    if isinstance(crawler, Cluster):
        sources = _files(crawler), _topics(crawler), _api(crawler, job)
    else:
        sources = _files(crawler), _store(crawler.out / "state/store")
    return sorted({place for source in sources for place, data in source if secret.encode() in data})


def shared_files(crawler, job):
    """What a user passes on, unpacked: the WACZ, the crawl log, the report and the job's export."""
    export = crawler.folder / f"{job}.job"
    crawler.run("jobs", "export", job, "--to", export)
    with zipfile.ZipFile(crawler.folder / crawler.run("export", "wacz", "--job", job).stdout.strip()) as package:
        parts = [
            (gzip.decompress if name.endswith(".gz") else bytes)(package.read(name)) for name in package.namelist()
        ]
    log, report = (crawler.run(*words, "--job", job).stdout.encode() for words in (["log"], ["report", "--json"]))
    return {"wacz": b"".join(parts), "log": log, "report": report, "export": gzip.decompress(export.read_bytes())}


def _files(crawler):
    for path in (*crawler.out.rglob("*"), *crawler.folder.glob("state-*/**/*"), *crawler.folder.glob("*-*.log")):
        if path.is_file():
            yield path.name, gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def _store(path):
    """Its files are compressed."""
    store = Rdict(str(path), Options(raw_mode=True), access_type=AccessType.read_only())
    yield from (("the store", key + value) for key, value in store.items())


def _topics(cluster):
    address, count = cluster.settings["kafka.bootstrap_servers"], cluster.settings["kafka.partitions"]
    options = {"group.id": "leaks", "enable.partition.eof": True, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    consumer = Consumer({"bootstrap.servers": address, "isolation.level": "read_uncommitted"} | options)
    try:
        known = consumer.list_topics(timeout=30).topics
        names = [cluster.topic(topic) for topic in Topic]
        left = {(name, number) for name in names for number in range(count) if number in known[name].partitions}
        consumer.assign([TopicPartition(*slot, OFFSET_BEGINNING) for slot in left])
        while left:
            message = consumer.poll(30)
            if message.error():
                assert message.error().code() == KafkaError._PARTITION_EOF
                left.discard((message.topic(), message.partition()))
            else:
                yield message.topic(), (message.key() or b"") + (message.value() or b"")
    finally:
        consumer.close()


def _api(cluster, job):
    for path in ("jobs", f"jobs/{job}", "urls", "overview"):
        with urllib.request.urlopen(f"{cluster.settings['api.url']}/api/{path}") as reply:
            yield path, reply.read()
