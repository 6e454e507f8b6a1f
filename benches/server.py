"""A Parlance server, and a client for it."""

import http.client
import json
import shutil
import subprocess
import tempfile
import threading
import time
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from common import CORES, DEVICE, ON_GPU, ROOT

PROGRAM = str(ROOT / "target" / "release" / "parlance")
RECIPE = (ROOT / "models" / "recipes" / "auto.toml").read_text()


class Server:
    def __init__(self, *flags: str, folder: Path | None = None, wrapper: Sequence[str] = ()) -> None:
        """Returns once it is ready. Without `folder` it has a new data folder, which is removed at the end."""
        self.owns_folder = folder is None
        self.folder = folder or Path(tempfile.mkdtemp())
        command = [PROGRAM, "serve", "--listen=127.0.0.1:0", *flags]
        threads = [] if ON_GPU else [f"--threads={CORES}"]
        self.process = subprocess.Popen(
            [*wrapper, *command, f"--device={DEVICE}", *threads, f"--data-dir={self.folder}"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self.process.stdout
        self.address = self.process.stdout.readline().strip().removeprefix("listening on http://")
        if self.process.stdout.readline().strip() != "ready":
            raise RuntimeError(f"the server did not start: {' '.join(command)}")
        self.local = threading.local()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        if self.owns_folder:
            shutil.rmtree(self.folder)

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        """Each thread keeps a connection of its own."""
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPConnection(self.address)
        self.local.connection.request(method, path, body)
        reply = self.local.connection.getresponse()
        content: bytes = reply.read()
        if reply.status >= 400:
            raise RuntimeError(f"{method} {path}: {content.decode()}")
        return content

    def get(self, path: str) -> Any:
        return json.loads(self.send("GET", path))

    def post(self, path: str, **fields: Any) -> Any:
        return json.loads(self.send("POST", path, json.dumps(fields).encode()))

    def translate(self, texts: list[str], pair: str = "en-de", **options: Any) -> list[str]:
        source, target = pair.split("-")
        reply = self.post("/v1/translate", text=texts, source=source, target=target, **options)
        return [translation["text"] for translation in reply["translations"]]

    def upload(self, domain: str, query: str, lines: list[str]) -> Any:
        return json.loads(self.send("POST", f"/v1/domains/{domain}/corpora?{query}", "\n".join(lines).encode()))

    @staticmethod
    def recipe(steps: int | None = None, **fields: Any) -> dict[str, Any]:
        """The default recipe with some fields changed, or its main stage alone for a number of steps."""
        recipe = tomllib.loads(RECIPE) | fields
        main = next(stage for stage in recipe["stage"] if stage.get("trains") != "back_translator")
        return recipe | {"stage": [main | {"steps": steps, "rounds": 1}]} if steps else recipe

    def start_job(self, domains: list[str], pair: str, steps: int) -> Any:
        return self.post("/v1/jobs", domains=domains, pairs=[pair], recipe=self.recipe(steps))

    def wait(self, job: Any, stage: str | None = None) -> Any:
        """Until the job has succeeded, or has reached `stage`."""
        while job["state"] != "succeeded" and not (stage and job["stage"] == stage):
            if job["state"] in ("failed", "cancelled"):
                raise RuntimeError(f"the job ended as {job}")
            time.sleep(0.1)
            job = self.get(f"/v1/jobs/{job['id']}")
        return job
