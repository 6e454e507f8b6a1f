"""Training t5-small, beside PyTorch with PEFT: the same batches, optimizer and size of steps."""

import random
from dataclasses import dataclass
from typing import Any

from common import (
    DEVICE,
    ON_GPU,
    PROMPTS,
    T5_SMALL,
    Data,
    compare,
    header,
    row,
    run_library_benchmark,
    timed,
    tokenizer,
)

# Steps that are not timed, since a GPU loads its kernels on first use.
WARM_UP = 10 if ON_GPU else 0
STEPS = 100 if ON_GPU else 40
BATCH_TOKENS = 512
RANK = 16
RATE = 1e-3
PRECISIONS = ["f32", "bf16 autocast", "bf16"]

Batch = list[dict[str, list[int]]]


@dataclass
class Result:
    seconds: float
    loss_before: float
    loss_after: float


def make_batches(data: Data) -> list[Batch]:
    """Sentences of like length share a batch, which spares PyTorch most of its padding."""
    sources, targets = (data.lines("law", "test", lang) + data.lines("office", "test", lang) for lang in ("en", "de"))
    encode = tokenizer(T5_SMALL).encode
    examples = [{"source": encode(PROMPTS["en-de"] + a).ids, "target": encode(b).ids} for a, b in zip(sources, targets)]
    batches: list[Batch] = [[]]
    for example in sorted(examples, key=lambda it: len(it["source"]) + len(it["target"])):
        if sum(len(it["target"]) for it in batches[-1]) >= BATCH_TOKENS:
            batches.append([])
        batches[-1].append(example)
    random.Random(1).shuffle(batches)
    return batches


def peft_model(precision: str) -> Any:
    import peft
    import torch
    import transformers

    torch.manual_seed(1)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5_SMALL, dtype=dtype, dropout_rate=0.0)
    config = peft.LoraConfig(r=RANK, target_modules="all-linear")
    model = peft.get_peft_model(model, config, autocast_adapter_dtype=False)
    for layer in model.modules():
        if isinstance(layer, peft.tuners.lora.Linear):
            size = layer.weight.float().square().mean().sqrt().item()
            layer.scaling["default"] = 4 * size * (layer.in_features / RANK) ** 0.5
    return model.to(DEVICE)


def train_with_pytorch(precision: str, batches: list[Batch], held_out: list[Batch]) -> Result:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = True
    model = peft_model(precision)
    optimizer = torch.optim.Adam([it for it in model.parameters() if it.requires_grad], betas=(0.9, 0.98), fused=True)

    def loss(batch: Batch) -> Any:
        sources, labels = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(it[side]) for it in batch], True, padding).to(DEVICE)
            for side, padding in [("source", 0), ("target", -100)]
        )
        with torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "bf16 autocast"):
            return model(input_ids=sources, attention_mask=sources != 0, labels=labels, use_cache=False).loss

    def held_out_loss() -> float:
        with torch.no_grad():
            return float(sum(loss(batch).item() for batch in held_out) / len(held_out))

    def train(steps: list[tuple[int, Batch]]) -> None:
        for step, batch in steps:
            optimizer.param_groups[0]["lr"] = RATE * min(1, step / 20)
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
        torch.get_device_module(DEVICE).synchronize()

    before, steps = held_out_loss(), list(enumerate(batches, 1))
    train(steps[:WARM_UP])
    return Result(timed(lambda: train(steps[WARM_UP:]))[0], before, held_out_loss())


def run(data: Data) -> None:
    batches = make_batches(data)
    training, held_out = batches[: WARM_UP + STEPS], batches[WARM_UP + STEPS :][:6]
    precision = min(
        PRECISIONS, key=lambda it: train_with_pytorch(it, training[: 2 * WARM_UP + 4], held_out[:1]).seconds
    )
    theirs = train_with_pytorch(precision, training, held_out)
    work = {"model": T5_SMALL, "device": DEVICE, "rank": RANK, "rate": RATE, "warm_up": WARM_UP}
    ours = Result(**run_library_benchmark({"train": work | {"batches": training, "held_out": held_out}}))
    tokens = sum(len(it["target"]) for batch in training[WARM_UP:] for it in batch)
    header(f"{STEPS} steps", "Parlance", f"PyTorch, {precision}", "Ratio")
    compare("Target tokens a second", tokens / ours.seconds, tokens / theirs.seconds)
    row("Held-out loss before", f"{ours.loss_before:.3f}", f"{theirs.loss_before:.3f}", "")
    row("Held-out loss after", f"{ours.loss_after:.3f}", f"{theirs.loss_after:.3f}", "")
