from collections import Counter
from dataclasses import replace

import pytest

from tests.interop.events import Event, Orders
from tests.interop.pipeline import GUARANTEES, OUTPUT_PARTITIONS, Pipeline
from tools.kafka import murmur2
from tools.kafka.cluster import Cluster
from tools.kafka.topics import wait_for

CODECS = {"gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}


def bad_events(orders: Orders, first: int) -> list[tuple[str, Event]]:
    def damaged(number: int, value: bytes) -> Event:
        return replace(orders.event(first + number), value=value)

    whole = orders.event(0).value or b""
    return [
        ("missing_key", orders.event(first, id=None)),
        ("null", orders.event(first + 1, created_at=None)),
        ("wrong_unit", orders.event(first + 2, created_at=1_740_787_200)),
        ("wrong_unit", orders.event(first + 3, created_at=1_740_787_200_000_000)),
        ("too_old", orders.event(first + 4, created_at=0)),
        ("future", orders.event(first + 5, created_at=32_503_680_000_000)),
        ("bad_framing", damaged(6, b'{"id": 1}')),
        ("empty_value", damaged(7, b"")),
        ("decode_error", damaged(8, whole[:-4])),
        ("unknown_schema", damaged(9, b"\0\0\x0f\x42\x40" + whole[5:])),
        ("tombstone", replace(orders.event(first + 10), value=None)),
    ]


@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_good_events_are_delivered_bad_ones_held_back_and_a_restart_repeats_nothing(
    pipeline: Pipeline, guarantee: str
) -> None:
    pipeline.config["output"]["guarantee"] = guarantee
    good, bad = pipeline.orders.events(range(5000)), bad_events(pipeline.orders, 5000)
    events = [*good[:2500], *(event for _, event in bad), *good[2500:]]
    pipeline.send(events)

    pipeline.start()
    pipeline.await_committed(len(events))
    pipeline.await_readiness(200)
    expected = {
        "lakekey_records_consumed_total": len(events),
        'lakekey_records_total{outcome="delivered"}': 5000,
        'lakekey_records_total{outcome="dead_lettered"}': len(bad),
        'lakekey_records_total{outcome="dropped"}': 0,
        'lakekey_bad_timestamps_total{reason="wrong_unit"}': 2,
        'lakekey_bad_timestamps_total{reason="null"}': 1,
        'lakekey_bad_timestamps_total{reason="too_old"}': 1,
        'lakekey_bad_timestamps_total{reason="future"}': 1,
        'lakekey_bad_timestamps_total{reason="unparseable"}': 0,
    }
    for reason, count in Counter(reason for reason, _ in bad).items():
        expected[f'lakekey_rejected_records_total{{reason="{reason}"}}'] = count
    for at, count in Counter(murmur2.partition(e.path, OUTPUT_PARTITIONS) for e in good).items():
        expected[f'lakekey_output_records_total{{partition="{at}"}}'] = count

    def is_counted() -> bool:
        now = pipeline.metrics()
        finished = sum(n for name, n in now.items() if name.startswith("lakekey_records_total"))
        return finished >= len(events)

    wait_for("the metrics to count every record", is_counted)
    metrics = pipeline.metrics()
    assert {series: metrics.get(series) for series in expected} == expected
    assert pipeline.stop() == 0

    pipeline.run_until_end()
    pipeline.assert_delivered(good)
    sources = {message.key(): message for message in pipeline.topics.read(pipeline.input)}
    letters = sorted(pipeline.topics.read(pipeline.dead_letters), key=lambda m: m.key() or b"")
    for letter, (reason, event) in zip(letters, bad, strict=True):
        assert (letter.key(), letter.value()) == (event.key, event.value)
        headers, source = dict(letter.headers() or []), sources[event.key]
        assert headers.pop("lakekey.error.message")
        assert headers == dict(event.headers) | {
            "lakekey.error.reason": reason.encode(),
            "lakekey.source.topic": pipeline.input.encode(),
            "lakekey.source.partition": str(source.partition()).encode(),
            "lakekey.source.offset": str(source.offset()).encode(),
        }


@pytest.mark.parametrize("codec", CODECS)
def test_a_codec_is_read_and_written(pipeline: Pipeline, cluster: Cluster, codec: str) -> None:
    events = pipeline.orders.events(range(600))
    pipeline.send(events, {"compression.type": codec, "linger.ms": "200"})
    pipeline.config["output.kafka"] = {"compression.type": codec}
    pipeline.run_until_end()

    pipeline.assert_delivered(events)
    # A client leaves a batch uncompressed if that is smaller.
    assert stored_codecs(cluster, pipeline.input) - {0} == {CODECS[codec]}
    assert stored_codecs(cluster, pipeline.output) - {0} == {CODECS[codec]}


def stored_codecs(cluster: Cluster, topic: str) -> set[int]:
    """Reads each batch's codec from the broker's log files, since a consumer cannot see it."""
    codecs = set()
    for segment in cluster.data_dir(1).glob(f"{topic}-*/*.log"):
        log, at = segment.read_bytes(), 0
        while at < len(log):
            codecs.add(log[at + 22] & 7)
            at += 12 + int.from_bytes(log[at + 8 : at + 12])
    return codecs


@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_a_broker_restart_pauses_the_flow_and_loses_nothing(
    pipeline: Pipeline, cluster: Cluster, guarantee: str
) -> None:
    pipeline.config["output"]["guarantee"] = guarantee
    # The lingering records are still in lakekey when the broker dies.
    pipeline.config["output.kafka"] = {"linger.ms": "500"}
    events = pipeline.orders.events(range(6000))
    pipeline.start()
    pipeline.send(events[:2000])
    pipeline.await_committed(2000)

    pipeline.send(events[2000:4000])
    cluster.kill(1)
    try:
        pipeline.await_readiness(503)
        assert pipeline.get("/healthz")[0] == 200
    finally:
        cluster.restart(1)
    pipeline.send(events[4000:])
    pipeline.await_committed(6000)
    pipeline.await_readiness(200)

    assert pipeline.stop() == 0
    pipeline.assert_delivered(events, repeats=guarantee == "at-least-once")
    assert list(pipeline.topics.read(pipeline.dead_letters)) == []


def test_a_batch_damaged_on_disk_stops_the_run(pipeline: Pipeline, cluster: Cluster) -> None:
    event = replace(pipeline.orders.event(0), headers=[("mark", b"intact")])
    pipeline.send([event])
    (segment,) = (cluster.data_dir(1) / f"{pipeline.input}-0").glob("*.log")
    with segment.open("r+b") as file:
        file.seek(segment.read_bytes().index(b"intact"))
        file.write(b"broken")

    pipeline.start("--until-end")
    assert pipeline.process.wait(120) == 1
    assert "partition 0 holds an unreadable batch" in pipeline.log
    assert pipeline.committed() == 0
    pipeline.assert_delivered([])


@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_every_command_works_under_the_consumer_protocol(
    pipeline: Pipeline, guarantee: str
) -> None:
    del pipeline.config["input.kafka"]
    pipeline.config["kafka"]["group.protocol"] = "consumer"
    pipeline.config["output"]["guarantee"] = guarantee
    pipeline.assert_every_command_works()
    group = pipeline.topics.admin.describe_consumer_groups([pipeline.group])[pipeline.group]
    assert group.result().type.name == "CONSUMER"
