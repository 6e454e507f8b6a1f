"""Remakes the tiny models in tests/fixtures, and their references. Arguments name the ones to remake.

Remaking `marian` removes its Optimum export, which holds the old weights. optimum_fixture.py makes that again.
"""

import io
import json
import shutil
import string
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from reference import PAIRS, Task, write_reference
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
ENGLISH, GERMAN = ([pair[side] for pair in PAIRS] for side in (0, 1))
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
WORDS = "the is in and we to translate English German: English: German der die das ist und ein mit wir"
SIZES: dict[str, Any] = {"d_model": 16, "max_position_embeddings": 160, "dropout": 0, "attention_dropout": 0} | {
    f"{stack}_{name}": size
    for stack in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 24, "layerdrop": 0.0}.items()
}


def t5(folder: Path, **settings: Any) -> Any:
    """Like T5's, its tokenizer lacks some capitals and symbols."""
    specials = ["<pad>", "</s>", "<unk>"]
    letters = "▁" + string.ascii_letters + string.digits + "äöüßÜ.,:;!?'\"()-/%>"
    syllables = [consonant + vowel for consonant in "dlmnrst" for vowel in "aeiou"]
    pieces = [(piece, 0.0) for piece in specials] + [(piece, -5.0) for piece in [*letters, *syllables]]
    tokenizer = Tokenizer(models.Unigram(pieces + [("▁" + word, -4.0) for word in WORDS.split()], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(specials)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings |= {"vocab_size": tokenizer.get_vocab_size(), "d_model": 32, "d_kv": 8, "num_heads": 3, "d_ff": 72}
    settings |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20, "num_decoder_layers": 2}
    settings |= {"dropout_rate": 0, "decoder_start_token_id": 0}
    model: Any = transformers.T5ForConditionalGeneration(transformers.T5Config(**settings))
    if not settings["tie_word_embeddings"]:
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) * 0.2)
    return model


def train_pieces(path: Path, sentences: list[str], kind: str, size: int) -> list[str]:
    """Writes a SentencePiece model, and returns its ordinary pieces. The usual normalisation rules take 230 KB."""
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as rules:
        print("FB01\t66 69\n61 308\tE4\nA0\t20\n9\t20", file=rules, flush=True)
        options = {"model_type": kind, "vocab_size": size, "normalization_rule_tsv": rules.name, "minloglevel": 2}
        options |= {"hard_vocab_limit": False, "character_coverage": 1.0}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(sentences), model_writer=model, **options)
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(index) for index in range(3, len(processor))]


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False) + "\n")


def write_vocabulary(folder: Path, pieces: list[str]) -> int:
    write_json(folder / "vocab.json", {piece: index for index, piece in enumerate(pieces)})
    return len(pieces)


def name_tokenizer(folder: Path, name: str) -> None:
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": name})


def train_bpe(folder: Path, splitter: Any, decoder: Any, tags: list[str]) -> int:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    tokenizer.pre_tokenizer, tokenizer.decoder = splitter, decoder
    tokenizer.train_from_iterator(ENGLISH + GERMAN, trainers.BpeTrainer(vocab_size=90, special_tokens=SPECIALS))
    tokenizer.add_special_tokens([*tags, "<mask>"])
    if not tags:
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return int(tokenizer.get_vocab_size())


def build(config: Any, **settings: Any) -> Any:
    """Biases start at zero and gains at one, which would hide a mix-up of them."""
    model = transformers.AutoModelForSeq2SeqLM.from_config(config(**SIZES, **settings, init_std=0.15))
    for name, values in model.state_dict().items():
        if values.dim() == 1 or name == "final_logits_bias":
            values += torch.randn_like(values) * 0.1
    return model


def marian(folder: Path) -> Any:
    source = train_pieces(folder / "source.spm", ENGLISH, "unigram", 50)
    target = train_pieces(folder / "target.spm", GERMAN, "unigram", 50)
    size = write_vocabulary(folder, ["</s>", "<unk>", *sorted({*source, *target}), ">>nld<<", ">>deu<<", "<pad>"])
    tokens = {"vocab_size": size, "pad_token_id": size - 1, "decoder_start_token_id": size - 1}
    return build(transformers.MarianConfig, **tokens, activation_function="swish", scale_embedding=True)


def m2m100(folder: Path) -> Any:
    pieces = train_pieces(folder / "sentencepiece.bpe.model", ENGLISH + GERMAN, "bpe", 80)
    return build(transformers.M2M100Config, vocab_size=write_vocabulary(folder, SPECIALS + sorted(pieces)) + 108)


def nllb(folder: Path) -> Any:
    name_tokenizer(folder, "NllbTokenizer")
    tags = ["arb_Arab", "deu_Latn", "eng_Latn", "zho_Hant", "zho_Hans"]
    size = train_bpe(folder, pre_tokenizers.Metaspace(), decoders.Metaspace(), tags)
    return build(transformers.M2M100Config, vocab_size=size)


def bart(folder: Path) -> Any:
    """As in facebook/bart-large-cnn, the embedding has no row for `<mask>`."""
    size = train_bpe(folder, pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel(), [])
    return build(transformers.BartConfig, vocab_size=size - 1)


def mbart(folder: Path) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "pieces.model"
        pieces = train_pieces(path, ENGLISH + GERMAN, "unigram", 70)
    scored = [(piece, -5.0) for piece in [*SPECIALS, *pieces, "de_DE", "en_XX"]]
    tokenizer = Tokenizer(models.Unigram(scored, unk_id=3))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.add_special_tokens([*SPECIALS, "de_DE", "en_XX"])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return build(transformers.MBartConfig, vocab_size=len(scored), scale_embedding=True)


def mbart50(folder: Path) -> Any:
    name_tokenizer(folder, "MBart50Tokenizer")
    size = len(train_pieces(folder / "sentencepiece.bpe.model", ENGLISH + GERMAN, "unigram", 70)) + 4 + 53
    settings = {"scale_embedding": True, "activation_function": "relu", "decoder_start_token_id": 2}
    return build(transformers.MBartConfig, vocab_size=size, **settings)


MODELS: dict[str, Callable[[Path], Any]] = {
    "t5": lambda folder: t5(folder, feed_forward_proj="relu", tie_word_embeddings=True, num_layers=2),
    "t5-gated": lambda folder: t5(folder, feed_forward_proj="gated-gelu", tie_word_embeddings=False, num_layers=3),
} | {make.__name__: make for make in (marian, m2m100, nllb, bart, mbart, mbart50)}


def teach_to_copy(model: Any, folder: Path) -> None:
    """Random weights repeat one token for ever. A little copying makes the output vary with the input, and end."""
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    is_t5 = model.config.model_type == "t5"
    tasks = [Task(str(folder), pair) for pair in (["en-de", "de-en"] if is_t5 else ["en-de"])]
    ordinary = sorted({token for text in ENGLISH + GERMAN for token in tasks[0].target_tokens(text)[:-1]})
    choices = torch.arange(3, model.config.vocab_size) if is_t5 else torch.tensor(ordinary)
    for step in range(900 if is_t5 else 400):
        task = tasks[step % len(tasks)]
        before, after = task.frame()
        rows = choices[torch.randint(len(choices), (16, 2 + step % 20))].tolist()
        sources = torch.tensor([before + row + after for row in rows])
        targets = torch.tensor([[*row, task.end] for row in rows])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(task.logits(model, sources, targets).transpose(1, 2), targets).backward()
        optimizer.step()


def save(model: Any, folder: Path) -> None:
    """Between them, the models use each way of storing weights."""
    if folder.name == "marian":
        # It would write nothing but its padding token, were that not banned.
        model.final_logits_bias[0, model.config.pad_token_id] = 20
        weights = {name: values.half() for name, values in model.state_dict().items() if "embed_" not in name}
        torch.save(weights, folder / "pytorch_model.bin")
    elif folder.name == "bart":
        torch.save(model.half().model.state_dict(), folder / "pytorch_model.bin")
    else:
        model.half().save_pretrained(folder, max_shard_size="20KB" if folder.name == "m2m100" else "1GB")
        (folder / "generation_config.json").unlink()


def main() -> None:
    for name in sys.argv[1:] or MODELS:
        torch.manual_seed(1)
        folder = FIXTURES / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        model = MODELS[name](folder)
        model.config.save_pretrained(folder)
        teach_to_copy(model, folder)
        save(model, folder)
        write_reference(str(folder), "en-de", PAIRS, folder / "reference", rank=2, logit_cases=2)
        if name == "marian":
            # Opus-MT's files have PyTorch's older format, which `transformers` no longer reads by default.
            path = folder / "pytorch_model.bin"
            torch.save(torch.load(path), path, _use_new_zipfile_serialization=False)
            print("marian/optimum went with the old weights; remake it with scripts/optimum_fixture.py")


if __name__ == "__main__":
    main()
