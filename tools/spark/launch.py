"""Fetches pyspark and Hudi's bundle, once, and starts Python with them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tools.kafka.maven import ToolError, cache_dir, class_path
from tools.product import ROOT

SPARK = "3.5.7"


def run_module(release: str, module: str, *arguments: str) -> int:
    """A JVM holds one release of Hudi, so each gets a process of its own."""
    pom = ROOT / "examples/spark/pom.xml"
    variables = {
        "HUDI_VERSION": release,
        "SPARK_JARS": class_path(pom, f"hudi.version={release}", f"spark.version={SPARK}"),
        "PYTHONPATH": os.pathsep.join(map(str, [_pyspark(), ROOT, pom.parent])),
        "SPARK_HOME": str(_pyspark() / "pyspark"),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    command = [sys.executable, "-P", "-u", "-m", module, *arguments]
    with subprocess.Popen(
        command, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as python:
        for line in python.stdout or []:
            # Hudi's object sizer prints a harmless warning into the middle of the report.
            if not line.startswith("# WARNING: Unable to"):
                print(line, end="", flush=True)
    return python.returncode


def spark_jars() -> str:
    """The class path of Spark itself."""
    return str(_pyspark() / "pyspark/jars/*")


def _pyspark() -> Path:
    folder = cache_dir() / f"pyspark-{SPARK}"
    if not folder.is_dir():
        print(f"Installing pyspark into {folder}, once", file=sys.stderr)
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        command = [sys.executable, "-m", "pip", "install", "--quiet", f"pyspark=={SPARK}"]
        if subprocess.call([*command, "--disable-pip-version-check", f"--target={partial}"]) != 0:
            raise ToolError("pip could not install pyspark")
        partial.rename(folder)
    return folder
