"""What goes into the topics and what must not: seeds, poison, large bodies and passwords."""

import base64
import json
import random
from types import SimpleNamespace

import pytest

from devtools.cluster_under_test import ClusterUnderTest
from devtools.crawlers import until
from devtools.web import Reply, Web, page
from hostwise_config.settings_loading import settings_from
from hostwise_runtime.kafka import clients, dead_letters
from hostwise_runtime.kafka.overflow import folder_of
from hostwise_runtime.kafka.publisher import Publisher
from support.api import Api

TOPICS = ("seeds", "status", "crawldb", "urls", "fetched", "documents", "jobs", "progress", "dead-letters")


@pytest.fixture(scope="module")
def it(broker, tmp_path_factory):
    settings = {"kafka.max_message_size": 100_000, "politeness.delay": 0.01}
    with ClusterUnderTest(tmp_path_factory.mktemp("cluster"), broker.address, settings) as running:
        yield running
        assert running.replicas["all"].poll() is None


def letters(it, *words):
    return [json.loads(line) for line in it.run("dead-letters", *words).stdout.splitlines()]


def test_seeds_as_people_produce_them(it):
    with Web(lambda _: page()) as web:
        origin = web.origins[0]
        it.produce("seeds", f"{origin}/bare", f"{origin}/newline\r\n", f"\ufeff{origin}/bom", f"{origin}/tab\tlang=en")
        it.produce("seeds", json.dumps({"url": f"{origin}/json", "metadata": {"a": 1}}), key=b"\xff")
        it.produce("seeds", f"{origin}/bare", key=b"again")
        until(lambda: it.counts("default")["totals"].get("repeated_seeds") == 1, "the repeat is counted")
        until(lambda: len(it.documents()) == 5 and it.state("default") == "IDLE", "the files are closed")
    assert sorted(web.targets()) == ["/bare", "/bom", "/json", "/newline", "/robots.txt", "/tab"]
    assert it.documents()[f"{origin}/json"]["metadata"]["a"] == 1


def test_bad_seeds_are_listed_with_reasons_and_replayed_once(it):
    it.run("dead-letters", "replay")
    with Web(lambda _: page()) as web:
        early = json.dumps({"url": f"{web.origins[0]}/", "job": "later"})
        it.produce("seeds", b"\xff not text", b"{", None, b"x" * 900_000, early, key=b"bad")
        until(lambda: sum(each.key() == b"bad" for each in it.read("dead-letters")) == 5, "they are set aside")
        listed = [each for each in letters(it) if each["key"] == "bad"]
        assert len({each["reason"] for each in listed}) == 5
        assert "there is no job 'later'" in listed[-1]["reason"]
        assert listed[-1]["value"] == early
        assert Api(it.settings["api.port"]).ok("GET", "/api/dead-letters") == letters(it)
        assert "there is no job 'later'" in it.replicas["all"].said

        it.api("jobs", {"job": {"id": "later"}, "standing": True})
        assert "1 were not kept whole" in it.run("dead-letters", "replay").stderr
        until(lambda: "/" in web.targets(), "the seed that came too early is crawled")
    assert Api(it.settings["api.port"]).ok("POST", "/api/dead-letters/replay").keys() == {"replayed", "left"}
    assert early not in [each["value"] for each in letters(it)]
    assert early in [each["value"] for each in letters(it, "--all")]


def test_poison_on_the_inner_topics_stops_no_service(it):
    poison = (b"\x00\xff", b"[]", b'{"type": "outcome", "job": 1}', None)
    for topic in TOPICS[1:-1]:
        it.produce(topic, *poison, key=b"poison", partition=0)
    with Web({"/": page()}, hosts=6) as web:
        assert it.finished(it.submit(*web.origins))["counts"]["statuses"] == {"FETCHED": 6}
    found = [json.loads(each.value()) for each in it.read("dead-letters") if each.key() == b"poison"]
    readers = ("status status", "urls fetcher", "fetched parser", "fetched archiver", "documents archiver")
    assert sorted(f"{each['topic']} {each['service']}" for each in found) == sorted(readers * len(poison))


def test_a_message_that_two_services_set_aside_is_replayed_once(it):
    def found(topic):
        return [each for each in it.read(topic) if each.key() == b"twice"]

    it.produce("fetched", b"[]", key=b"twice", partition=0)
    until(lambda: len(found("dead-letters")) == 2, "the parser and the archiver set it aside")
    it.run("dead-letters", "replay")
    assert len(found("fetched")) == 2
    assert found("dead-letters")[0].headers() == [("type", b"dead_letter"), ("v", b"1")]


def test_a_long_replay_is_not_taken_for_a_silent_broker(it, monkeypatch):
    it.produce("urls", b"[]", b"[]", b"[]", key=b"long", partition=0)
    until(lambda: sum(each.key() == b"long" for each in it.read("dead-letters")) == 3, "they are set aside")
    settings = settings_from({key: value for key, value in it.settings.items() if key.startswith("kafka.")})
    clock, gave_up = SimpleNamespace(now=0, monotonic=lambda: clock.now), []

    class SlowPublisher(Publisher):
        def send_bytes(self, *arguments, **options):
            super().send_bytes(*arguments, **options)
            clock.now += 2 * settings.kafka.connect_timeout
            gave_up.append(self._give_up())

    monkeypatch.setattr(clients, "time", clock)
    monkeypatch.setattr(dead_letters, "Publisher", SlowPublisher)
    dead_letters.DeadLetters(settings).replay(everything=False)
    assert len(gave_up) >= 3 and not any(gave_up)


def test_a_result_without_a_route_stops_no_parser(it):
    with Web({"/": page()}) as web:
        it.finished(job := it.submit(*web.origins))
        results = (
            json.loads(each.value().partition(b"\n")[0])
            for each in it.read("fetched")
            if each.key() == web.addresses[0].encode()
        )
        result = next(each for each in results if each["request"]["job"] == job)
        result["request"]["routes"] = []
        it.produce("fetched", json.dumps(result), key=b"routeless", partition=0)
        until(lambda: sum(each.key() == b"routeless" for each in it.read("dead-letters")) == 2, "it is set aside")
        assert it.finished(it.submit(*web.origins))["counts"]["statuses"] == {"FETCHED": 1}


def test_a_result_that_cannot_be_read_ends_its_url_as_an_error(it):
    with Web({"/": Reply(wait=90)}) as web:
        job = it.submit(url := f"{web.origins[0]}/")
        until(lambda: "/" in web.targets(), "the request is under way")
        request = next(each.value() for each in it.read("urls") if job.encode() in (each.value() or b""))
        it.produce("fetched", b'{"type": "fetched", "capture": 5, "request": %s}' % request, partition=0)
        it.finished(job)
        assert it.urls("--job", job)[url]["reason"] == "internal_error"


def test_large_bodies_are_cleaned_up_and_large_documents_are_kept(it):
    chance = random.Random(1)
    binary, text = chance.randbytes(3_000_000), " ".join(chance.randbytes(8).hex() for _ in range(70_000))
    site = {"/": page("last", "binary", extra=f"<p>{text}</p>"), "/binary": Reply(binary, type="x/y"), "/last": page()}
    with Web(site) as web:
        it.finished(job := it.submit(url := f"{web.origins[0]}/"))
    # Before the slow checks, since the second sweep comes 20 s after the end.
    assert (it.out / "bodies").is_dir()
    (kept,) = (path for path in (it.out / "bodies").rglob("*") if path.is_file())
    assert kept.parent.name == "documents" and text in kept.read_text()
    (late := it.out / folder_of(job) / "late").parent.mkdir(exist_ok=True)
    late.write_bytes(b"an upload that had timed out")
    assert [each.payload for each in it.records() if each.url == f"{url}binary" and each.type == "response"] == [binary]
    assert text in it.documents()[url]["text"]
    assert f"{url}last" in it.documents()
    assert (
        max(len(each.value() or b"") for topic in ("fetched", "documents", "current") for each in it.read(topic))
        <= 100_000
    )
    until(lambda: not late.exists(), "a late upload is cleaned up too")


def test_deleting_a_job_frees_its_state_and_its_id(it):
    with Web({"/in/": page("a", "/out"), "/in/a": page()}) as web:
        it.finished(it.submit(f"{web.origins[0]}/in/", id="short-lived"))
        it.run("jobs", "delete", "short-lived")
        for topic in ("crawldb", "jobs", "progress"):
            latest = {(each.partition(), each.key()): each.value() for each in it.read(topic)}
            assert {value for (_, key), value in latest.items() if b"short-lived" in key} == {None}
        it.finished(it.submit(f"{web.origins[0]}/in/", id="short-lived"))
    assert web.targets().count("/in/a") == 2


def test_a_password_reaches_its_site_and_no_topic_log_or_reply(it):
    password = "open,sesame-42"
    header = base64.b64encode(f"user:{password}".encode()).decode()
    with Web({"/": page()}) as web:
        job = it.submit(f"{web.origins[0]}/", basic_auth=f"user:{password}")
        bad = (f"http://user:{password}@[", f'{{"password": "{password}"}}', f"no url\tpassword={password}")
        keys = {"username": password, "basic_auth": password, "cookies": {"a": password}, "headers": {"X": password}}
        bad += (json.dumps({"url": web.origins[0]} | keys), json.dumps({"seeds": [keys]}))
        it.produce("seeds", *bad, key=b"careless")
        said = [json.dumps(it.finished(job)), json.dumps(it.api("overview")), it.run("urls").stdout]
    assert web.log[-1].headers["Authorization"] == f"Basic {header}"
    until(lambda: sum(each.key() == b"careless" for each in it.read("dead-letters")) == 5, "the seeds are set aside")
    said += [it.run("dead-letters").stdout, it.replicas["all"].said]
    said += [repr(each.value()) for topic in TOPICS[1:] for each in it.read(topic)]
    said += [repr(record.payload) for record in it.records()]
    said += [repr(path.read_bytes()) for path in it.folder.glob("state-all/*/*.log")]
    assert not [text[:200] for text in said if "sesame" in text or header in text]


def test_control_refuses_what_the_operator_has_not_allowed(start_cluster):
    it = start_cluster("control", settings={"secrets.key": None, "politeness.delay": 1, "jobs.allow": ["delay"]})
    seeds = {"seeds": [{"url": "http://site.test/"}]}
    refusals = {
        "secrets.key": {"basic_auth": "user:sesame"},
        "jobs.allow does not list ignore_robots": {"ignore_robots": True},
    }
    for cause, keys in refusals.items():
        said = it.run("submit", "--job", it.job_file(seeds | keys), status=2).stderr
        assert cause in said
        assert "sesame" not in said
    assert it.api("jobs") == []
    assert it.submit("http://site.test/", delay=0.1)
