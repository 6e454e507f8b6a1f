"""Runs the benchmarks, and prints their figures as Markdown tables."""

import argparse
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import adaptation
import commands
import confinement
import from_scratch
import gate
import markup
import matrix
import memory
import overload
import parity
import quality
import serving
import training
import waits
from common import CORES, FLAN_SMALL, T5_SMALL, Data

BENCHMARKS: dict[str, Callable[[Data], None]] = {
    "serving": serving.run,
    "matrix": matrix.run,
    "training": training.run,
    "parity": parity.run,
    "precision": quality.precision,
    "adapted-precision": quality.adapted_precision,
    "captions": quality.captions,
    **{
        f"{scenario}-{pair}": partial(adaptation.domains, scenario=scenario, pair=pair)
        for scenario in ("I", "IIOO")
        for pair in ("de-en", "en-de")
    },
    "scenarios": adaptation.scenarios,
    "joint": adaptation.joint,
    "selection": adaptation.selection,
    "large-pool": adaptation.large_pool,
    "from-scratch": from_scratch.run,
    "gate-tuning": gate.tuning,
    "gate": gate.run,
    "markup": markup.run,
    "commands": commands.run,
    "waits": waits.run,
    "overload": overload.run,
    "limits": memory.limits,
    "upload-memory": memory.upload,
    "request-memory": memory.requests,
    "network": confinement.network,
    "full-disk": confinement.full_disk,
}


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name, family = (re.findall(rf"{field}\s*: (.*)", info)[0] for field in ("model name", "cpu family"))
    return f"{name} (family {family}, {'with' if 'avx512_vnni' in info else 'no'} AVX-512 VNNI), {CORES} cores"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder, laid out as docs/benchmarks.md says")
    parser.add_argument("benchmarks", nargs="*", help=f"some of {', '.join(BENCHMARKS)}; all by default")
    args = parser.parse_args()
    if unknown := set(args.benchmarks) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {', '.join(unknown)}")
    # The catalog's choice depends on what the hub gives. A benchmark's own --model comes before this.
    os.environ["PARLANCE_MODEL"] = f"{T5_SMALL};{FLAN_SMALL}"
    print(processor())
    for name in args.benchmarks or BENCHMARKS:
        print(f"\n## {name}\n")
        BENCHMARKS[name](Data(args.data))


if __name__ == "__main__":
    main()
