"""The gate's verdicts, without parallel text, on short runs whose true gain is known."""

import random
from dataclasses import dataclass
from typing import Any

from common import Data, bleu, header, row
from server import Server

STEPS = 100
LINES = 4000


@dataclass
class Run:
    name: str
    pair: str
    # Plain back-translation at this rate, in place of the default recipe.
    rate: float | None = None
    has_source_text: bool = False
    is_shuffled: bool = False
    steps: int = STEPS

    def recipe(self) -> dict[str, Any]:
        if self.rate is None:
            recipe = Server.recipe()
            return recipe | {"stage": [stage | {"steps": self.steps} for stage in recipe["stage"]]}
        mix = {"learning_rate": self.rate, "objectives": [{"kind": "back_translation"}]}
        return {"name": "plain", "stage": [{"steps": self.steps, "mix": [mix]}]}


HELPFUL = [
    Run("default", "de-en"),
    Run("default, 15 steps", "de-en", steps=15),
    Run("default", "en-de"),
    Run("default, with source text", "en-de", has_source_text=True),
]
HARMFUL = [
    [Run("plain back-translation", "en-de", rate=2e-3), Run("too high a rate", "de-en", rate=5e-2)],
    [Run("plain back-translation", "en-de", rate=2e-3), Run("shuffled words", "de-en", rate=2e-3, is_shuffled=True)],
]


def shuffled(line: str) -> str:
    words = line.split()
    return " ".join(random.Random(line).sample(words, len(words)))


def judge(data: Data, domain: str, name: str, run: Run) -> None:
    source, target = run.pair.split("-")
    with Server() as server:
        for lang in [target, source] if run.has_source_text else [target]:
            lines = data.lines(domain, "mono", lang)[:LINES]
            server.upload(domain, f"lang={lang}&adapt=false", [*map(shuffled, lines)] if run.is_shuffled else lines)
        job = server.post("/v1/jobs", domains=[domain], pairs=[run.pair], recipe=run.recipe())
        [version] = server.wait(job)["versions"]
        verdict = server.get(f"/v1/versions/{version}")["report"]["goals"][0]["verdict"]
        sources, references = (data.lines(domain, name, lang) for lang in (source, target))
        before, after = (bleu(server.translate(sources, run.pair, version=it), references) for it in (None, version))
    passed = "passed" if verdict["passed"] else "blocked"
    row(f"{domain}, {run.pair}, {run.name}", after - before, passed, verdict["reason"])


def judge_all(data: Data, domains: list[str], name: str) -> None:
    header("Run", f"Gain on {name}", "Gate", "Reason")
    for domain, harmful in zip(domains, HARMFUL):
        for run in HELPFUL + harmful:
            judge(data, domain, name, run)


def tuning(data: Data) -> None:
    """The runs to set the gate's limits on."""
    judge_all(data, ["captions", "office"], "dev")


def run(data: Data) -> None:
    judge_all(data, ["medical", "law"], "test")
