"""What jobs gain, in BLEU by sacreBLEU, with default settings and greedy search on whole test sets."""

import random
from typing import Any

from common import Data, bleu, header, memory_mb, row, timed
from server import Server

DOMAINS = ["captions", "office", "medical", "law"]
# The languages with in-domain text and with general text: the source, the target or both.
SCENARIOS = {
    "IIOO": ("st", "st"),
    "IIO": ("st", "s"),
    "II": ("st", ""),
    "IOO": ("t", "st"),
    "IO": ("t", "s"),
    "I": ("t", ""),
    "I, source": ("s", ""),
    "none": ("", ""),
}
HIDDEN = 2000


class Trial:
    """A server with a pair's text for one scenario."""

    def __init__(self, server: Server, data: Data, pair: str, scenario: str, domains: list[str]) -> None:
        self.server, self.data, self.pair = server, data, pair
        langs = dict(zip("st", pair.split("-")))
        inside, outside = ([langs[side] for side in sides] for sides in SCENARIOS[scenario])
        for lang in outside:
            server.upload("general", f"lang={lang}", data.pool(lang))
        for domain in domains:
            for lang in inside:
                server.upload(domain, f"lang={lang}&adapt=false", data.lines(domain, "mono", lang, pair))

    def upload_parallel(self, domain: str, name: str) -> None:
        sides = (self.data.lines(domain, name, lang) for lang in ("en", "de"))
        self.server.upload(domain, "name=parallel.tsv&adapt=false", ["\t".join(both) for both in zip(*sides)])

    def adapt(self, domains: list[str], **settings: Any) -> Any:
        job = self.server.post("/v1/jobs", domains=domains, pairs=[self.pair], activate=False, **settings)
        return self.server.get(f"/v1/versions/{self.server.wait(job)['versions'][0]}")

    def score(self, domain: str, version: Any = None) -> float:
        name = "newstest2014" if domain == "general" else "test"
        sources, references = (self.data.lines(domain, name, lang, self.pair) for lang in self.pair.split("-"))
        return bleu(self.server.translate(sources, self.pair, version=version and version["id"]), references)

    def report(self, name: str, domain: str, version: Any) -> None:
        before, after = self.score(domain), self.score(domain, version)
        [goal] = [goal for goal in version["report"]["goals"] if goal["domain"] == domain]
        news, verdict = self.score("general", version) - self.score("general"), goal["verdict"]["passed"]
        row(name, before, after - before, news, "passed" if verdict else "blocked", version["report"]["seconds"])


def gains_header(title: str) -> None:
    header(title, "Plain", "Gain", "On newstest2014", "Gate", "Seconds")


def run_one(data: Data, name: str, domain: str, pair: str, scenario: str, **settings: Any) -> None:
    with Server() as server:
        trial = Trial(server, data, pair, scenario, [domain])
        trial.report(name, domain, trial.adapt([domain], **settings))


def domains(data: Data, scenario: str, pair: str) -> None:
    gains_header(f"{scenario}, {pair}")
    for domain in DOMAINS:
        run_one(data, domain, domain, pair, scenario)


def scenarios(data: Data) -> None:
    """Those that `domains` leaves out, the papers' recipes, and another pair."""
    gains_header("office, en-de")
    for scenario in ("IIO", "II", "IOO", "IO", "I, source"):
        run_one(data, scenario, "office", "en-de", scenario)
    for scenario in ("IIOO", "IO"):
        run_one(data, f"{scenario}, `sun`", "office", "en-de", scenario, recipe="sun")
    with Server() as server:
        trial = Trial(server, data, "en-de", "IIOO", ["office"])
        trial.upload_parallel("general", "parallel")
        trial.report("IIOO, `s4`, with general parallel text", "office", trial.adapt(["office"], recipe="s4"))
    parallel_alone(data)
    run_one(data, "I, source, de-en", "office", "de-en", "I, source")
    for domain in ("office", "covid"):
        run_one(data, f"IIOO, en-fr, {domain}", domain, "en-fr", "IIOO")


def parallel_alone(data: Data) -> None:
    with Server() as server:
        trial = Trial(server, data, "en-de", "none", [])
        trial.upload_parallel("office", "dev")
        trial.report("The development set's pairs alone", "office", trial.adapt(["office"]))


def joint(data: Data) -> None:
    gains_header("de-en, medical and law in one job")
    with Server() as server:
        trial = Trial(server, data, "de-en", "IIOO", ["medical", "law"])
        version = trial.adapt(["medical", "law"])
        for domain in ("medical", "law"):
            trial.report(domain, domain, version)


def selection(data: Data) -> None:
    """The domain has 4,000 German lines alone, so its English text has to be found in the pool."""
    hidden = data.lines("office", "mono", "en")[:HIDDEN]
    header("office, de-en", "Hidden lines in the top 2,000", "Gain")
    for scenario, langs in [("IO", []), ("IOO", ["de"])]:
        with Server() as server:
            trial = Trial(server, data, "de-en", "I, source", [])
            server.upload("office", "lang=de&adapt=false", data.lines("office", "mono", "de")[:4000])
            server.upload("general", "lang=en&clean=false", data.pool("en") + hidden)
            for lang in langs:
                server.upload("general", f"lang={lang}", data.pool(lang))
            for ranking in ("cross_entropy_difference", "cross_entropy", "random"):
                version = trial.adapt(["office"], recipe=server.recipe(selection={"by": ranking}))
                [selected] = server.get(f"/v1/versions/{version['id']}/selection")["selected"]
                found = len(set(selected["sentences"][:HIDDEN]) & set(hidden))
                row(
                    f"{scenario}, {ranking}",
                    f"{found / HIDDEN:.1%}",
                    trial.score("office", version) - trial.score("office"),
                )


def large_pool(data: Data) -> None:
    """Each line of the pool joins the halves of two real ones."""
    lines, rng = [line.split() for line in data.pool("en")], random.Random(1)
    with Server() as server:
        Trial(server, data, "de-en", "I, source", ["office"])
        for _ in range(10):
            pairs = zip(rng.choices(lines, k=500_000), rng.choices(lines, k=500_000))
            mixed = [" ".join(a[: len(a) // 2 + 1] + b[len(b) // 2 :]) for a, b in pairs]
            server.upload("general", "lang=en&clean=false", mixed)
        job = server.post("/v1/jobs", domains=["office"], pairs=["de-en"], recipe=server.recipe(steps=100))
        seconds, job = timed(lambda: server.wait(job, stage="back_translating"))
        megabytes = memory_mb(server.process.pid, "VmHWM")
        plan = server.get(f"/v1/versions/{server.wait(job)['versions'][0]}")["lineage"]["plan"]
        header("Lines ranked", "Seconds until selection ends", "The server's peak until then, MB")
        row([item["count"] for item in plan if item["stage"] == "selecting"][-1], seconds, megabytes)
