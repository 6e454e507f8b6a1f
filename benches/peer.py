"""CTranslate2, in a process of its own, so that its memory can be measured."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from common import CORES, DEVICE, ON_GPU, SCRATCH, memory_mb, timed, tokenizer


@dataclass(frozen=True)
class Setting:
    workers: int
    batch_tokens: int


if ON_GPU:
    PRECISION = "float16"
    BULK_SETTINGS = [Setting(workers, tokens) for workers in (1, 4) for tokens in (2048, 8192, 32768)]
    SINGLE_SETTINGS = [Setting(1, 1024)]
else:
    PRECISION = "int8"
    BULK_SETTINGS = [Setting(CORES, tokens) for tokens in (512, 1024, 2048, 4096)]
    SINGLE_SETTINGS = [Setting(CORES, 1024), Setting(1, 1024)]

# The state of the peer's process.
translators: dict[str, Any] = {}


def converted(model: str) -> Path:
    folder = SCRATCH / "ctranslate2" / PRECISION / Path(model).name
    if not folder.exists():
        converter = [sys.executable, "-c", "from ctranslate2.converters.transformers import main; main()"]
        arguments = ["--model", model, "--output_dir", str(folder), "--quantization", PRECISION]
        subprocess.run([*converter, *arguments], check=True, capture_output=True)
    return folder


def load(model: str, folder: Path, workers: int) -> None:
    # Its converters would import these, which serving does not need and which would count as its memory.
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2

    translators[model] = ctranslate2.Translator(
        str(folder), DEVICE, compute_type=PRECISION, inter_threads=workers, intra_threads=CORES // workers
    )


def translate_tokens(model: str, sources: list[list[str]], options: dict[str, Any]) -> tuple[float, list[list[str]]]:
    seconds, results = timed(lambda: translators[model].translate_batch(sources, batch_type="tokens", **options))
    return seconds, [result.hypotheses[0] for result in results]


def translate(model: str, texts: list[str], options: dict[str, Any]) -> tuple[float, list[str]]:
    pieces = tokenizer(model)

    def work() -> list[str]:
        sources = [pieces.encode(text).tokens for text in texts]
        # Our limit on length for the longest source. A loop that runs on to it only adds to the peer's tokens.
        limit = {"max_decoding_length": 2 * max(map(len, sources)) + 10}
        _, outputs = translate_tokens(model, sources, options | limit)
        return [pieces.decode([pieces.token_to_id(token) for token in output]) for output in outputs]

    return timed(work)


class Peer:
    """Times are taken inside its process, so they include no messaging."""

    def __init__(self, model: str, setting: Setting, prompt: str = "") -> None:
        self.model, self.setting, self.prompt = model, setting, prompt
        self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.process.submit(load, model, converted(model), setting.workers).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.shutdown()

    def translate(self, texts: list[str], beam: int = 1) -> tuple[float, list[str]]:
        options = {"beam_size": beam, "max_batch_size": self.setting.batch_tokens}
        return self.process.submit(translate, self.model, [self.prompt + text for text in texts], options).result()

    def force(self, sources: list[list[str]], length: int) -> float:
        """The seconds that it takes to write `length` tokens for each source."""
        options = {"beam_size": 1, "max_batch_size": self.setting.batch_tokens}
        options |= {"min_decoding_length": length, "max_decoding_length": length}
        return self.process.submit(translate_tokens, self.model, sources, options).result()[0]

    def peak_memory_mb(self) -> float:
        return memory_mb(self.process.submit(os.getpid).result(), "VmHWM")


def best_setting(model: str, prompt: str, settings: list[Setting], requests: list[list[str]], beam: int = 1) -> Setting:
    def seconds(setting: Setting) -> float:
        with Peer(model, setting, prompt) as peer:
            peer.translate(requests[0][:4], beam)
            return sum(peer.translate(texts, beam)[0] for texts in requests)

    return min(settings, key=seconds)
