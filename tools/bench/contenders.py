"""The programs that the benchmark compares, and their command lines."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools import product
from tools.bench.lab import NEW_TENANTS, OLD_TENANTS, Batch, Job, Lab
from tools.kafka.maven import ToolError, class_path, require

_FRANZ = Path(__file__).with_name("franz")
_STREAMS = Path(__file__).with_name("streams")
# The serial collector costs the least CPU, and a 512 MiB heap keeps collections rare.
_JVM = ["-XX:+UseSerialGC", "-Xms512m", "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]


@dataclass(frozen=True)
class Contender:
    label: str
    program: str
    guarantee: str = "at-least-once"
    workers: int = 1
    is_baseline: bool = False
    is_keyed: bool = False
    is_tracked: bool = False

    @property
    def enriches(self) -> bool:
        return self.program not in ("stock", "tuned", "franz")


CONTENDERS = {
    "copy-stock": Contender("Copy loop, stock", "stock"),
    "copy-tuned": Contender("Copy loop, tuned", "tuned"),
    "copy-franz": Contender("Copy loop, franz-go", "franz"),
    "plain-rust": Contender("Plain Rust", "plain"),
    "streams": Contender("Kafka Streams with Hudi", "streams"),
    "lakekey": Contender("lakekey", "lakekey"),
    "lakekey-eos": Contender("lakekey, exactly-once", "lakekey", "exactly-once"),
    "lakekey-keyed": Contender("lakekey, keyed rows", "lakekey", is_keyed=True),
    "lakekey-tracked": Contender("lakekey, tracking", "lakekey", is_keyed=True, is_tracked=True),
    "lakekey-2": Contender("lakekey, 2 workers", "lakekey", workers=2),
    "lakekey-eos-2": Contender("lakekey, exactly-once, 2 workers", "lakekey", "exactly-once", 2),
    "baseline": Contender("Baseline", "lakekey", is_baseline=True),
    "baseline-eos": Contender(
        "Baseline, exactly-once", "lakekey", "exactly-once", is_baseline=True
    ),
}


def command(lab: Lab, contender: Contender, job: Job, *, follow: bool = False) -> list[str]:
    """Returns the command that runs the job and exits. With `follow`, lakekey keeps running."""
    source, output = job.source, job.output.topic
    if contender.program == "lakekey":
        config = product.write_config(
            lab.scratch / "lakekey.toml", lakekey_config(lab, contender, job)
        )
        binary = lab.baseline if contender.is_baseline else lab.binaries / "lakekey"
        run = [str(binary), "run", "-c", str(config)]
        return run if follow else [*run, "--until-end"]
    if contender.program == "streams":
        options = lab.scratch / "hudi.properties"
        options.write_text("".join(f"{k}={v}\n" for k, v in _hudi_options(source).items()))
        java = [require("java", "to run Kafka Streams"), *_JVM, "-cp", _streams(lab.scratch)]
        schemas = str(lab.schema_file("json")) if source.workload == "json" else lab.registry
        task = [job.broker, output, source.topic, output, str(source.records), schemas]
        return [*java, "StreamsEnricher", *task, str(options), str(lab.scratch / "streams-state")]

    examples = lab.binaries / "examples"
    task = [f"--broker={job.broker}", f"--group={output}", f"--input={source.topic}"]
    task += [f"--output={output}", f"--records={source.records}"]
    if contender.program == "franz":
        return [_franz(lab.scratch), *task]
    if contender.program == "plain":
        task += [f"--registry={lab.registry}", f"--partitions={job.output.partitions}"]
        task += [f"--schema-id={lab.schema_ids[source.workload]}"]
        return [str(examples / "bench-stock"), "plain", *task]
    copy = [str(examples / f"bench-{contender.program}"), "copy", *task]
    if contender.program == "tuned":
        copy.append(f"--partitions={job.output.partitions}")
        return ["env", f"MALLOC_CONF={allocator_options()}", *copy]
    return copy


def allocator_options() -> str:
    """Returns lakekey's jemalloc options: those compiled in, and then those of MALLOC_CONF."""
    source = product.ROOT / "src/allocator.rs"
    found = re.search(r'static OPTIONS\b[^=]*=\s*b"([^"]+)\\0"', source.read_text())
    if found is None:
        raise ToolError(f"{source} has no OPTIONS for the tuned copy loop to share")
    return ",".join(filter(None, [found[1], os.environ.get("MALLOC_CONF")]))


def _hudi_options(source: Batch) -> dict[str, object]:
    if source.workload == "changes":
        return product.hudi_options("order_id")
    if source.workload != "date-string":
        return product.hudi_options("tenant,order_id")
    pattern = "yyyy-MM-dd'T'HH:mm:ss.SSSZ"
    return product.hudi_options(
        "tenant,order_id", timestamp_type="DATE_STRING", input_dateformat=pattern
    )


def lakekey_config(lab: Lab, contender: Contender, job: Job) -> product.Config:
    """Returns a configuration with default settings and the metrics endpoint on."""
    source, output = job.source, job.output.topic
    config: product.Config = {
        "": {"workers": contender.workers},
        "kafka": {"bootstrap.servers": job.broker},
        "input": {"topics": [source.topic], "group": output},
        "registry": {"url": lab.registry},
        "hudi": {"version": "1.2.1", "jvm_timezone": "UTC"},
        "hudi.options": _hudi_options(source),
        "output": {"topic": output, "guarantee": contender.guarantee},
        "output.kafka": {"compression.type": "lz4"},
        "http": {"listen": "127.0.0.1:0"},
    }
    if source.workload == "json":
        config["input"] |= {"format": "json", "schema": str(lab.schema_file("json"))}
    if job.dead_letters:
        config["dead_letter"] = {"topic": job.dead_letters, "max_consecutive": 2**31}
    if source.workload == "tenants":
        config["output"] |= {
            "topic": output + ".{partition_path.1}",
            "missing_topic": "create",
            "new_topic_partitions": job.output.partitions,
            "max_topics": OLD_TENANTS + NEW_TENANTS,
        }
        # Use a new contract topic, since contracts left by earlier rounds would slow later ones.
        config["contract"] = {"topic": f"{output}-contracts"}
    if contender.is_keyed:
        config["output"]["value"] = "keyed-row"
    if contender.is_tracked:
        config["tracking"] = {"enabled": True, "dir": str(lab.scratch / output)}
    if contender.is_baseline:
        # The baseline gets its own topic, since an older build may not read a newer build's
        # contracts.
        config["contract"] = {"topic": "_lakekey_baseline_contracts"}
    return config


@functools.cache
def _franz(scratch: Path) -> str:
    """Builds the Go peer ahead of its first run."""
    binary = str(scratch / "franz-copy")
    if subprocess.call([require("go", "to build the Go peer"), "build", "-o", binary], cwd=_FRANZ):
        raise ToolError("the franz-go peer does not compile")
    return binary


@functools.cache
def _streams(scratch: Path) -> str:
    """Compiles the Streams peer ahead of its first run, and returns its class path."""
    jars = class_path(_STREAMS / "pom.xml")
    classes = scratch / "classes"
    javac = [require("javac", "to build the Streams peer"), "-proc:none", "-nowarn", "-cp", jars]
    if subprocess.call([*javac, "-d", str(classes), str(_STREAMS / "StreamsEnricher.java")]) != 0:
        raise ToolError("the Kafka Streams peer does not compile")
    return f"{classes}:{jars}"
