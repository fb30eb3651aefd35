"""Creates topics on a test broker."""

import argparse

from tools.kafka.topics import Topics


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev topics", description=__doc__)
    parser.add_argument("broker", metavar="ADDRESS")
    parser.add_argument("topics", nargs="+", metavar="NAME:PARTITIONS")
    args = parser.parse_args()
    for topic in args.topics:
        name, _, partitions = topic.partition(":")
        if not partitions.isdigit():
            parser.error(f"write {topic} as {name}:3, for three partitions")
        Topics(args.broker).create(name, int(partitions))


if __name__ == "__main__":
    main()
