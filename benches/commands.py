"""`parlance translate`, alone and through a server, beside the same text in one HTTP request."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from common import CORES, Data, header, row, timed
from server import PROGRAM, Server


def translate(folder: Path, lines: list[str]) -> None:
    flags = ["--lines", "--source=en", "--target=de", "--device=cpu", f"--threads={CORES}", f"--data-dir={folder}"]
    subprocess.run([PROGRAM, "translate", *flags], input="\n".join(lines), text=True, capture_output=True, check=True)


def run(data: Data) -> None:
    header("Seconds for news lines, en-de", "HTTP", "The command, with a server", "The command, alone")
    for count in (1, 3000):
        lines = data.news("en", 2013)[:count]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            with Server(folder=folder) as server:
                server.translate(data.news("en", 2016)[:50])
                http, served = timed(partial(server.translate, lines))[0], timed(partial(translate, folder, lines))[0]
            row(f"{count:,}", http, served, timed(partial(translate, folder, lines))[0])
