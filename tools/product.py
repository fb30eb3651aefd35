"""Running the lakekey binary from a test or a benchmark, through its public interface only."""

import contextlib
import json
import os
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from pathlib import Path

from tools.kafka.maven import ToolError

ROOT = Path(__file__).resolve().parent.parent

# Table name to its keys. The name "" holds the top-level keys.
Config = dict[str, dict[str, object]]

LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def target_dir() -> Path:
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


def binary() -> Path:
    path = Path(os.environ.get("LAKEKEY_BIN") or target_dir() / "debug/lakekey").resolve()
    if not path.is_file():
        raise ToolError(f"{path} does not exist: run `cargo build`, or set LAKEKEY_BIN")
    return path


def cargo_build(profile: str, *targets: str) -> Path:
    """Builds the targets and returns the profile's output folder."""
    command = ["cargo", "build", "--locked", "--profile", profile, *targets]
    if subprocess.call(command, cwd=ROOT) != 0:
        raise ToolError("the build failed")
    return target_dir() / ("debug" if profile == "dev" else profile)


def hudi_options(key_fields: str, **timebased: str) -> dict[str, object]:
    """The Custom generator with paths such as IN/2026/03/01, from `country` and `created_at`."""
    write = "hoodie.datasource.write"
    time = {"timestamp.type": "EPOCHMILLISECONDS", "output.dateformat": "yyyy/MM/dd"}
    time |= {"timezone": "UTC"} | {k.replace("_", "."): v for k, v in timebased.items()}
    return {
        f"{write}.keygenerator.class": "org.apache.hudi.keygen.CustomKeyGenerator",
        f"{write}.recordkey.field": key_fields,
        f"{write}.partitionpath.field": "country:SIMPLE,created_at:TIMESTAMP",
        **{f"hoodie.keygen.timebased.{name}": value for name, value in time.items()},
    }


def write_config(path: Path, config: Config) -> Path:
    lines = []
    for table, keys in sorted(config.items()):
        lines += [f"[{table}]"] if table else []
        lines += [f"{json.dumps(key)} = {json.dumps(value)}" for key, value in keys.items()]
    path.write_text("\n".join(lines) + "\n")
    return path


def run(config: Path, *arguments: str, variables: Mapping[str, str] | None = None) -> str:
    return command(*arguments, "-c", str(config), variables=variables)


def command(*arguments: str, variables: Mapping[str, str] | None = None) -> str:
    """The standard output of a command that must succeed."""
    done = subprocess.run(
        [str(binary()), *arguments],
        env={**os.environ, **(variables or {})},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    if done.returncode != 0:
        printed = (done.stdout + done.stderr)[-2000:]
        raise ToolError(f"lakekey {' '.join(arguments)} failed:\n{printed}")
    return done.stdout


@contextlib.contextmanager
def sample_registry(lakekey: Path) -> Iterator[str]:
    """Serves the mock schema registry and yields its URL."""
    command = [str(lakekey), "sample-registry", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            url = process.stdout.readline().strip()
            if not url:
                raise ToolError("lakekey sample-registry did not start")
            yield url
        finally:
            process.kill()


def register(registry: str, subject: str, schema: Mapping[str, object]) -> int:
    request = urllib.request.Request(
        f"{registry}/subjects/{subject}/versions",
        json.dumps({"schema": json.dumps(schema)}).encode(),
        {"Content-Type": "application/vnd.schemaregistry.v1+json"},
    )
    with LOOPBACK.open(request, timeout=30) as reply:
        return int(json.load(reply)["id"])


def fetch(url: str) -> dict[str, str]:
    """Fetches a JSON response from a registry."""
    with LOOPBACK.open(url, timeout=30) as reply:
        return dict(json.load(reply))


def get(port: int, path: str) -> tuple[int, str]:
    """The status and body of an instance's HTTP answer, or status 0 if it is not listening."""
    try:
        with LOOPBACK.open(f"http://127.0.0.1:{port}{path}", timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except OSError as error:
        return 0, str(error)


def last_lines(log: Path, count: int = 8) -> list[str]:
    return log.read_text(errors="replace").splitlines()[-count:]
