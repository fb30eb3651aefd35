"""Runs hudi_sink.py in a local session that has the jars."""

import sys
import tempfile
from pathlib import Path

import hudi_sink
from tools.spark.session import start_spark

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, start_spark(Path(scratch)):
        sys.exit(hudi_sink.main())
