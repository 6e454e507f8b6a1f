"""What all benchmarks use: the data folder, timing and tables."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = ROOT / "target" / "benchmarks"
CORES = len(os.sched_getaffinity(0))
# Both sides run on it: `cpu` or `cuda`.
DEVICE = os.environ.get("BENCHMARK_DEVICE", "cpu")
ON_GPU = DEVICE == "cuda"
T5_SMALL = "google-t5/t5-small"
FLAN_SMALL = "google/flan-t5-small"
PROMPTS = {"en-de": "translate English to German: ", "de-en": "translate German to English: "}

T = TypeVar("T")


@dataclass
class Data:
    folder: Path

    def lines(self, domain: str, name: str, lang: str, pair: str = "en-de") -> list[str]:
        return (
            (self.folder / domain / "-".join(sorted(pair.split("-"), key=lambda it: it != "en")) / f"{name}.{lang}")
            .read_text()
            .splitlines()
        )

    def pool(self, lang: str) -> list[str]:
        return (self.folder / "general" / f"pool.{lang}").read_text().splitlines()

    def news(self, lang: str, year: int = 2014) -> list[str]:
        return self.lines("general", f"newstest{year}", lang)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def run_library_benchmark(work: dict[str, Any]) -> Any:
    """Gives benches/library.rs the work that HTTP cannot ask for."""
    command = ["cargo", "bench", "--quiet", "--profile=release", "--bench=library"]
    return json.loads(subprocess.check_output(command, cwd=ROOT, input=json.dumps(work), text=True))


@cache
def tokenizer(model: str) -> Any:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    return Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))


def count_tokens(model: str, translations: list[str]) -> int:
    """Both sides' output is counted in the same way: as text, with its end token."""
    return sum(len(tokenizer(model).encode(text).ids) for text in translations)


def bleu(translations: list[str], references: list[str]) -> float:
    import sacrebleu

    return float(sacrebleu.corpus_bleu(translations, [references]).score)


def bleu_difference(first: list[str], second: list[str], references: list[str]) -> str:
    """The first's BLEU less the second's, and its 95% interval over 1,000 paired resamplings of the lines."""
    import numpy
    import sacrebleu

    metric = sacrebleu.BLEU(effective_order=True)

    def counts(translations: list[str]) -> Any:
        scores = (metric.sentence_score(text, [reference]) for text, reference in zip(translations, references))
        return numpy.array([[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores])

    def score(sums: Any) -> float:
        return float(metric.compute_bleu(list(sums[2:6]), list(sums[6:]), sums[0], sums[1]).score)

    sides, size = (counts(first), counts(second)), len(references)
    draws = numpy.random.default_rng(1).integers(size, size=(1000, size))
    differences = [score(sides[0][lines].sum(0)) - score(sides[1][lines].sum(0)) for lines in draws]
    low, high = numpy.percentile(differences, [2.5, 97.5])
    return f"{bleu(first, references) - bleu(second, references):+.2f} ({low:+.2f} to {high:+.2f})"


def memory_mb(pid: int, field: str) -> float:
    """`VmHWM` is the peak of resident memory, and `VmRSS` its present size."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def header(*names: str) -> None:
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else number(cell) for cell in cells), "|", flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


def compare(work: str, ours: float, theirs: float, lower_is_better: bool = False) -> None:
    row(work, ours, theirs, f"{theirs / ours if lower_is_better else ours / theirs:.2f}×")
