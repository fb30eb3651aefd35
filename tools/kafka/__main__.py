"""Starts, disturbs and stops a real Apache Kafka on loopback."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.kafka import security
from tools.kafka.cluster import Cluster
from tools.kafka.maven import ToolError, cache_dir

BROKER_VARIABLE = "LAKEKEY_TEST_BROKER"


def parse() -> argparse.Namespace:
    folder = argparse.ArgumentParser(add_help=False)
    folder.add_argument("--dir", type=Path, help="the cluster's folder (default: in the cache)")
    shape = argparse.ArgumentParser(add_help=False, parents=[folder])
    shape.add_argument("--brokers", type=int, choices=[1, 3], default=1)
    shape.add_argument("--port", type=int, help="the first broker's port (default: a free one)")
    shape.add_argument(
        "--secure", action="store_true", help="add TLS, mutual TLS and SASL listeners, and ACLs"
    )
    shape.add_argument("--full-jit", action="store_true", help="start slower, run faster, in 3 GiB")

    parser = argparse.ArgumentParser(prog="tools/dev kafka", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("start", parents=[shape], help="start a cluster and print its address")
    actions.add_parser("stop", parents=[folder], help="stop the cluster and delete its data")
    run = actions.add_parser(
        "run",
        parents=[shape],
        help=f"run a command with {BROKER_VARIABLE} set, on a new cluster unless it already is",
    )
    run.add_argument("command", nargs="+", help="the command, after --")
    for name, text in {
        "kill": "kill one broker with SIGKILL",
        "pause": "freeze one broker with SIGSTOP",
        "resume": "let a paused broker go on",
        "restart": "shut one broker down if it runs, and start it on the same data",
    }.items():
        action = actions.add_parser(name, parents=[folder], help=text)
        action.add_argument("broker", type=int, nargs="?", default=1)
    return parser.parse_args()


def start(args: argparse.Namespace, folder: Path) -> Cluster:
    cluster = Cluster.start(
        folder, brokers=args.brokers, port=args.port, secure=args.secure, full_jit=args.full_jit
    )
    if args.secure:
        for listener in security.LISTENERS:
            print(f"{listener}: {cluster.bootstrap(listener)}", file=sys.stderr)
        print(f"SASL account: {security.USER} / {security.PASSWORD}", file=sys.stderr)
        print(f"Certificates: {cluster.certificates}", file=sys.stderr)
    return cluster


def run(args: argparse.Namespace) -> int:
    if os.environ.get(BROKER_VARIABLE):
        return subprocess.call(args.command)
    with tempfile.TemporaryDirectory(prefix="lakekey-kafka-") as scratch:
        cluster = start(args, args.dir or Path(scratch))
        try:
            variables = {**os.environ, BROKER_VARIABLE: cluster.bootstrap()}
            return subprocess.call(args.command, env=variables)
        finally:
            cluster.stop()


def disturb(cluster: Cluster, action: str, node: int) -> None:
    if node not in cluster.nodes:
        raise ToolError(f"there is no broker {node}: the cluster has {len(cluster.nodes)}")
    if action == "kill":
        cluster.kill(node)
    elif action == "restart":
        cluster.restart(node)
    else:
        cluster.send(node, signal.SIGSTOP if action == "pause" else signal.SIGCONT)


def main() -> int:
    args = parse()
    # Brokers run in their own process session, so SIGTERM must raise for cleanup to stop them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if args.action == "run":
        return run(args)
    folder = args.dir or cache_dir() / "cluster"
    if args.action == "start":
        print(start(args, folder).bootstrap())
    elif args.action == "stop":
        Cluster(folder).stop()
    else:
        disturb(Cluster(folder), args.action, args.broker)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ToolError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
