"""The networks of the gpt2 and digits examples, in PyTorch, and how to run those programs."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from tests.support.build import BUILD, ROOT, run

MNIST = ROOT / "examples" / "data" / "mnist"
GPT2, DIGITS = BUILD / "examples" / "gpt2", BUILD / "examples" / "digits"


def digit_weights(dtype: Any, device: str = "cpu") -> list[Any]:
    layers, parts = ("conv1", "conv2", "dense"), ("weight", "bias")
    paths = [MNIST / f"{layer}_{part}.npy" for layer in layers for part in parts]
    return [torch.from_numpy(np.load(path)).to(device, dtype) for path in paths]


def digit_logits(images: Any, weights: list[Any]) -> Any:
    filters1, bias1, filters2, bias2, weight, bias = weights
    x = images[:, None].to(weight.dtype)
    x = functional.max_pool2d(functional.conv2d(x, filters1, bias1, padding=2).relu(), 2)
    x = functional.max_pool2d(functional.conv2d(x, filters2, bias2, padding=2).relu(), 3)
    return torch.addmm(bias, x.flatten(1), weight)


def output_of(*command: str | Path) -> tuple[str, str]:
    result = run(*command)
    if result.returncode:
        raise RuntimeError(f"{command[0]} ended with status {result.returncode}: {result.stderr}")
    return result.stdout, result.stderr


def byte_tokenizer() -> dict[str, Any]:
    """A token for each byte, and no merges. Visible ASCII letters are their own numbers."""
    from tokenizers.pre_tokenizers import ByteLevel

    own = [letter for letter in ByteLevel.alphabet() if ord(letter) < 256]
    spare = sorted(set(ByteLevel.alphabet()) - set(own))
    unseen = sorted(set(range(256)) - set(map(ord, own)))
    vocabulary = {letter: ord(letter) for letter in own} | dict(zip(spare, unseen, strict=True))
    return {
        "normalizer": None,
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "model": {"vocab": vocabulary, "merges": []},
        "added_tokens": [],
    }


def seeded_gpt2(folder: Path, spread: float, **sizes: int) -> Any:
    """Saves random weights, which are far enough from 0 and 1 that every one of them matters."""
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(1)
    config = GPT2Config(bos_token_id=0, eos_token_id=None, **sizes)
    model = GPT2LMHeadModel(config).eval().requires_grad_(False)
    for name, parameter in model.named_parameters():
        parameter.normal_(1.0 if "ln_" in name and name.endswith("weight") else 0.0, spread)
    model.save_pretrained(folder)
    (folder / "tokenizer.json").write_text(json.dumps(byte_tokenizer()))
    return model


def greedy_tokens(model: Any, prompt: list[int], count: int) -> list[int]:
    """The prompt, and what `transformers` adds to it."""
    tokens = torch.tensor([prompt], device=model.device)
    options = {"attention_mask": torch.ones_like(tokens), "pad_token_id": 0, "do_sample": False}
    return list(model.generate(tokens, max_new_tokens=count, **options)[0].tolist())
