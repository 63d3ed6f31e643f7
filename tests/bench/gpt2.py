"""Times the gpt2 example beside PyTorch, in f32: docs/gpt2.md."""

import argparse
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional
from transformers import AutoTokenizer, GPT2LMHeadModel

from tests.bench.replays import best_seconds, captured
from tests.examples.models import GPT2, greedy_tokens, output_of, seeded_gpt2

PROMPT = "Alan Turing said"
ROUNDS = 5
# Under the last option, Inductor writes its own products of a matrix and a vector, and tunes them.
COMPILERS: dict[str, Callable[..., Any]] = {
    "eager": lambda function: function,
    "compiled": partial(torch.compile, fullgraph=True, dynamic=False),
    "tuned": partial(
        torch.compile, fullgraph=True, dynamic=False, options={"coordinate_descent_tuning": True}
    ),
}


def normed(x: Any, norm: list[Any]) -> Any:
    return functional.layer_norm(x, x.shape[-1:], *norm)


def layer(x: Any, at: Any, keys: Any, values: Any, parts: list[list[Any]]) -> Any:
    norm1, qkv, out, norm2, up, down = parts
    query, key, value = functional.linear(normed(x, norm1), *qkv).view(3, -1, 1, 64)
    keys[:, at], values[:, at] = key, value
    unseen = torch.arange(keys.shape[1], device=x.device) > at
    scores = (query @ keys.mT / 8).masked_fill(unseen, -torch.inf)
    x = x + functional.linear((scores.softmax(-1) @ values).view(1, -1), *out)
    hidden = functional.gelu(functional.linear(normed(x, norm2), *up), approximate="tanh")
    return x + functional.linear(hidden, *down)


def embed(tokens: Any, at: Any, token_embedding: Any, position_embedding: Any) -> Any:
    return token_embedding[tokens[at]] + position_embedding[at]


def choose(x: Any, norm: list[Any], token_embedding: Any) -> Any:
    return functional.linear(normed(x, norm), token_embedding).argmax(-1)


class Decoder:
    """PyTorch at its best: the cache is static and no longer than the text, the position stays on
    the device, and on a GPU a step is one CUDA graph."""

    def __init__(self, model: Any, prompt: list[int], count: int, form: str) -> None:
        def pair(module: Any) -> list[Any]:
            return [module.weight.data.t().contiguous(), module.bias.data]

        body, length, device = model.transformer, len(prompt) + count, model.device
        self.count = count
        self.tokens = torch.zeros(length, dtype=torch.int64, device=device)
        self.at = torch.zeros(1, dtype=torch.int64, device=device)
        cache = partial(torch.zeros, model.config.n_head, length, 64, device=device)
        layers = []
        for h in body.h:
            modules = h.ln_1, h.attn.c_attn, h.attn.c_proj, h.ln_2, h.mlp.c_fc, h.mlp.c_proj
            layers.append((cache(), cache(), [pair(module) for module in modules]))
        first, middle, last = map(COMPILERS[form], (embed, layer, choose))
        final_norm, embedding = pair(body.ln_f), body.wte.weight.data

        def step() -> None:
            x = first(self.tokens, self.at, embedding, body.wpe.weight.data)
            for state in layers:
                x = middle(x, self.at, *state)
            self.at += 1
            self.tokens.index_copy_(0, self.at, last(x, final_norm, embedding))

        self.step = captured(step, device)
        self.start = len(prompt) - 1
        for position, token in enumerate(prompt):
            self.at[0], self.tokens[position] = position, token
            self.step()

    def __call__(self) -> list[int]:
        self.at.fill_(self.start)
        for _ in range(self.count):
            self.step()
        return list(self.tokens.tolist())


def run_program(
    folder: Path, device: str, prompt: str, count: int
) -> tuple[list[int], float, float]:
    """Its tokens, and the seconds that it took to read the prompt and to generate."""
    options = ("--device", device, "--tokens", str(count), "--time", str(ROUNDS), "--ids")
    tokens, report = output_of(GPT2, folder, prompt, *options)
    reading, writing = (float(text) / 1000 for text in re.findall(r"([\d.]+) ms", report))
    return [int(token) for token in tokens.split()], reading, writing


def compare(model: Any, folder: Path, prompt: list[int], options: argparse.Namespace) -> bool:
    count = options.tokens
    peers: dict[str, Callable[[], list[int]]] = {}
    for name in options.peers.split(","):
        start = time.perf_counter()
        is_own = name != "transformers"
        peers[name] = (
            Decoder(model, prompt, count, name)
            if is_own
            else partial(greedy_tokens, model, prompt, count)
        )
        print(f"{name} was ready in {time.perf_counter() - start:.0f} s", file=sys.stderr)
    expected = greedy_tokens(model, prompt, count)
    tokens, _, ours = run_program(folder, options.device, PROMPT, count)
    print(f"{count} tokens after {len(prompt)}; {len(set(expected[-count:]))} are distinct")
    print("| | Tokens a second | tilec's speed | Tokens equal to transformers' |")
    print("|---|--:|--:|---|")
    print(f"| tilec | {count / ours:.1f} | | {tokens == expected} |", flush=True)
    for name, peer in peers.items():
        seconds = best_seconds(peer, 2 if name == "transformers" else ROUNDS, model.device)
        agrees = name == "transformers" or peer() == expected
        print(f"| {name} | {count / seconds:.1f} | {seconds / ours:.2f} | {agrees} |", flush=True)
    return tokens == expected


def compare_long_prompt(model: Any, folder: Path, device: str) -> bool:
    count = 24
    tokens, reading, writing = run_program(folder, device, "1 2 3 4." * 125, count)
    prompt = tokens[:-count]
    read = partial(model.transformer, torch.tensor([prompt[:-1]], device=model.device))
    seconds = best_seconds(read, ROUNDS, model.device)
    agrees = tokens == greedy_tokens(model, prompt, count)
    print(f"\nA prompt of {len(prompt)} tokens takes tilec {1e3 * reading:.1f} ms,", end=" ")
    print(f"and transformers {1e3 * seconds:.1f} ms.")
    print(f"Then tilec makes {count / writing:.1f} tokens a second, and they are equal: {agrees}")
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(prog="./build.sh bench-gpt2", description=__doc__)
    parser.add_argument("--model", type=Path, help="a folder; by default seeded random weights")
    parser.add_argument("--device", default="cuda:0" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--peers", default=",".join(("transformers", *COMPILERS)))
    options = parser.parse_args()
    if unknown := set(options.peers.split(",")) - {"transformers", *COMPILERS}:
        parser.error(f"unknown peers: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        folder = options.model or Path(scratch)
        if options.model:
            model = GPT2LMHeadModel.from_pretrained(folder)
            prompt = AutoTokenizer.from_pretrained(folder).encode(PROMPT)
        else:
            model, prompt = seeded_gpt2(folder, 0.05), list(PROMPT.encode())
        model.to(options.device)
        is_right = compare(model, folder, prompt, options)
        is_right &= compare_long_prompt(model, folder, options.device)
    sys.exit(not is_right)


if __name__ == "__main__":
    main()
