"""Random properties files, with the options that Hudi Streamer's reader finds in them."""

import json
import subprocess
from pathlib import Path
from random import Random

from tools.differential import jars

PIECES = [
    *("a", "b", "hoodie.x", "yyyy/MM", "é", "😀", "include", "${HOME}", "'", '"'),
    *("=", "=", "=", " = ", ":", " ", " ", "  ", "\t", "\f", "\v", "\x01", "\xa0", "#", "!"),
    *("\\", "\\\\", "\\u00e9", "\\users", "\\n"),
]


def _file(random: Random) -> str:
    lines = ["".join(random.choices(PIECES, k=random.randrange(8))) for _ in range(5)]
    # An include needs a second file. The tests in src/lake/option_files.rs cover includes.
    lines = [line for line in lines if not line.startswith(("include=", "include ="))]
    return "".join(line + random.choice(["\n", "\n", "\r\n", "\r"]) for line in lines)


def ask_hudi(release: str, seed: int, count: int, answers: Path) -> None:
    random = Random(f"{release}/seed-{seed}")
    questions = "".join(json.dumps({"file": _file(random)}) + "\n" for _ in range(count))
    command = jars.driver_command(release, "streamer")
    with answers.open("wb") as out:
        subprocess.run(command, input=questions.encode(), stdout=out, check=True)
