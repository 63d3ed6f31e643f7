"""The gpt2 example gives the tokens that `transformers` does."""

import json
import random
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from tests.support.build import BUILD, ROOT, TILERUN, USES_PREBUILT, compiled, run
from tests.support.devices import CLUSTER_SIMULATOR, GPU, devices

PROGRAM = BUILD / "examples/gpt2"
pytestmark = [
    pytest.mark.xdist_group("gpt2"),
    pytest.mark.skipif(USES_PREBUILT and not PROGRAM.exists(), reason="it was not copied"),
]
on_each_device = pytest.mark.parametrize("device", [d for d in devices() if d in ("cpu", GPU)])

POSITIONS = 300
TINY = {"n_layer": 2, "n_head": 2, "n_embd": 128, "n_positions": POSITIONS, "vocab_size": 301}
AWKWARD_TEXTS = [
    "I'm sure they'RE not; we'll see ''s 'd",
    "  two  spaces \n\n\tand   three   ",
    "1234567 3.14 \u00bd \u0663 \u2167 x\u00b2",
    "nai\u0308ve na\u00efve \u65e5\u672c\u8a9e \U0001f469\u200d\U0001f52c \u05e9\u05dc",
    "a\u00a0b\u0085 c\u180e d\u2028 \u3000e\x1c f\ufeff \u00ad\x00\x7f\r\n",
    "<|endoftext|>a <|endoftext|><|endoftext|> b<|endoftext",
    "a" * 1001 + "-" * 333 + " " * 77,
]


def gpt2(folder, prompt, *options):
    data = prompt if isinstance(prompt, bytes) else prompt.encode()
    command = [PROGRAM, folder, "-", *map(str, options)]
    return subprocess.run(command, input=data, capture_output=True, timeout=600)


def token_numbers(folder, prompt, *options):
    done = gpt2(folder, prompt, "--ids", *options)
    assert done.returncode == 0, done.stderr
    return [int(word) for word in done.stdout.split()]


@pytest.fixture(scope="module")
def models():
    pytest.importorskip("torch")
    from tests.examples import models

    return models


@pytest.fixture(scope="module")
def tiny(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt2")
    return folder, models.seeded_gpt2(folder, 0.2, **TINY)


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny[0], tmp_path / "model")


@pytest.fixture(scope="module")
def published():
    from huggingface_hub import snapshot_download

    files = ["config.json", "tokenizer.json", "model.safetensors"]
    try:
        return Path(snapshot_download("openai-community/gpt2", allow_patterns=files))
    except OSError as error:
        pytest.skip(f"the weights cannot be downloaded: {error}")


def letters(count):
    return bytes(random.Random(count).choices(range(32, 127), k=count))


@on_each_device
@pytest.mark.parametrize("length", [1, 2, 66, 270])
def test_greedy_tokens_equal_transformers(models, tiny, device, length):
    folder, model = tiny
    expected = models.greedy_tokens(model, list(letters(length)), 30)
    assert len(set(expected[length:])) > 8  # a model that repeats itself would show little
    assert token_numbers(folder, letters(length), "--tokens", 30, "--device", device) == expected


@on_each_device
def test_a_model_wider_than_one_tile(models, tmp_path, device):
    sizes = TINY | {"n_layer": 1, "n_head": 13, "n_embd": 13 * 64}
    expected = models.greedy_tokens(models.seeded_gpt2(tmp_path, 0.1, **sizes), list(b"wide"), 8)
    assert token_numbers(tmp_path, "wide", "--tokens", 8, "--device", device) == expected


@on_each_device
def test_generation_ends_with_the_positions(models, tiny, device):
    folder, model = tiny
    prompt = letters(POSITIONS - 1)
    done = gpt2(folder, prompt, "--ids", "--device", device)
    assert done.returncode == 0 and b"room for only 2 more" in done.stderr
    assert list(map(int, done.stdout.split())) == models.greedy_tokens(model, list(prompt), 2)


def with_json(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@on_each_device
def test_generation_ends_before_the_last_token(copy, device):
    tokens = token_numbers(copy, "ab", "--tokens", 20, "--device", device)
    with_json(eos_token_id=tokens[9])(copy / "config.json")
    assert token_numbers(copy, "ab", "--device", device) == tokens[: tokens.index(tokens[9], 2)]


def test_draws_follow_the_softmax(tiny):
    import torch

    folder, model = tiny
    temperature, options = 1.5, ("--device", "cpu", "--tokens", POSITIONS - 1, "--temperature")
    draws = [token_numbers(folder, "a", *options, temperature, "--seed", s) for s in (1, 2, 3, 1)]
    assert draws[0] == draws[3] and draws[0] != draws[1]
    tokens = torch.tensor(draws[:3])
    logs = (model(tokens).logits[:, :-1] / temperature).log_softmax(-1)
    mean = (logs.exp() * logs).sum(-1)
    variance = (logs.exp() * logs**2).sum(-1) - mean**2
    drawn = logs.gather(-1, tokens[:, 1:, None])
    assert abs(drawn.sum() - mean.sum()) < 4 * variance.sum().sqrt()


@pytest.mark.skipif(USES_PREBUILT, reason="it needs the compiler")
@pytest.mark.parametrize(
    "launch",
    [
        "step L=2 H=1 P=300 V=37 position=[290] tokens=randint:0:V epsilon=1e-5",
        "choose V=3001 P=4 position=[2] temperature=0.5 seed=1",
        "read_prompt L=1 H=2 P=80 T=70 V=37 tokens=randint:0:V epsilon=1e-5",
    ],
    ids=lambda launch: launch.split()[0],
)
def test_the_gpu_code_has_no_race(launch):
    source = ROOT / "examples/applications/gpt2/transformer.tile"
    arches = f"{CLUSTER_SIMULATOR},ref:f64,ref:high,ref:low"
    module = compiled(source, "-DHEADS=12", "--arch", arches)
    options = ("--device", CLUSTER_SIMULATOR, "--tolerance", "1e-3", "--kernel", *launch.split())
    done = run(TILERUN, "check", module, *options)
    assert done.returncode == 0 and " 0 failed, 0 skipped" in done.stdout, done.stdout + done.stderr


def random_text(seed):
    """Of the characters that PCRE2 10.40 knows, and of those that the pattern treats apart."""
    generator = random.Random(seed)
    anything = (chr(generator.randrange(generator.choice([0x250, 0x20000]))) for _ in range(3000))
    known = [c for c in anything if unicodedata.ucd_3_2_0.category(c) not in ("Cn", "Cs")]
    return "".join(generator.sample(known + [" ", "  ", "\n", "'", "'s", "the", "7"] * 200, 2500))


def check_tokenizer(folder, seeds):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    for text in (*AWKWARD_TEXTS, (ROOT / "README.md").read_text(), *map(random_text, seeds)):
        assert token_numbers(folder, text, "--tokenize") == tokenizer.encode(text).ids
        assert gpt2(folder, text, "--tokenize").stdout == text.encode() + b"\n"


@pytest.mark.parametrize("has_pairs", [False, True])
def test_a_trained_tokenizer_cuts_text_as_the_library_does(tmp_path, has_pairs):
    from tokenizers import ByteLevelBPETokenizer

    trained = ByteLevelBPETokenizer()
    texts = [(ROOT / "README.md").read_text(), *AWKWARD_TEXTS * 2, *[random_text(0)] * 2]
    trained.train_from_iterator(texts, 5000, show_progress=False, special_tokens=["<|endoftext|>"])
    file = json.loads(trained.to_str())
    if not has_pairs:
        file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    check_tokenizer(tmp_path, range(3))


@pytest.mark.long
def test_the_published_tokenizer(published):
    check_tokenizer(published, range(50))


@pytest.mark.long
@on_each_device
def test_the_published_weights(models, published, device):
    from transformers import AutoTokenizer, GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained(published)
    tokenizer = AutoTokenizer.from_pretrained(published)
    long = tokenizer.decode(tokenizer.encode((ROOT / "README.md").read_text())[:900])
    for prompt in ("Alan Turing said", "<|endoftext|>", AWKWARD_TEXTS[3], long):
        start = tokenizer.encode(prompt)
        expected = models.greedy_tokens(model, start, 64)
        if expected[-1] == model.config.eos_token_id:
            expected.pop()
        assert token_numbers(published, prompt, "--device", device) == expected


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        (b"", "the prompt is empty"),
        (letters(POSITIONS + 1), "too long: it has 301 tokens, and the model takes 300"),
        (b"a" * 200000, "too long: it has over 131072 bytes"),
        (b"ab\xffc", "not UTF-8, at byte 2"),
        (b"a b \xe6\x97", "not UTF-8, at byte 4"),
        (b"\xed\xa0\x80", "not UTF-8, at byte 0"),
    ],
    ids=["empty", "many tokens", "many bytes", "no letter", "cut letter", "surrogate"],
)
def test_a_bad_prompt_is_refused(tiny, prompt, words):
    done = gpt2(tiny[0], prompt)
    assert done.returncode == 1 and words in done.stderr.decode() and not done.stdout


def cut_to(size):
    return lambda path: path.write_bytes(path.read_bytes()[:size])


def with_tensors(change):
    def damage(path):
        from safetensors.numpy import load_file, save_file

        save_file(change(load_file(path)), path)

    return damage


def replaced(old, new):
    return lambda path: path.write_bytes(path.read_bytes().replace(old, new))


WEIGHTS, CONFIG, TOKENIZER = "model.safetensors", "config.json", "tokenizer.json"
BAD_FILES = [
    (WEIGHTS, Path.unlink, "No such file"),
    (WEIGHTS, cut_to(0), "not a safetensors file"),
    (WEIGHTS, cut_to(100), "cut short in its header"),
    (WEIGHTS, cut_to(-1), "cut short, before the end of"),
    (WEIGHTS, lambda path: path.write_text("version https://git-lfs.github"), "a Git LFS pointer"),
    (WEIGHTS, replaced(b'"shape":', b'"shape" '), "its header is damaged"),
    (WEIGHTS, replaced(b"data_offsets", b"data_offsetz"), "is damaged"),
    (WEIGHTS, replaced(b'offsets":[0,', b'offsets":[4,'), "disagree with its shape"),
    (WEIGHTS, replaced(b"ln_f.bias", b"ln_g.bias"), "no tensor 'transformer.ln_f.bias'"),
    (WEIGHTS, with_tensors(lambda t: {k: np.float16(t[k]) for k in t}), "F16, but must be F32"),
    (CONFIG, cut_to(50), "not JSON"),
    (CONFIG, with_json(vocab_size=300), "has shape [301, 128], but config.json means [300, 128]"),
    (CONFIG, with_json(n_layer=1), "more layers than the 1"),
    (CONFIG, with_json(n_layer=3), "no tensor 'transformer.h.2."),
    (CONFIG, with_json(n_head=0), "'n_head' must be from 1 to 25"),
    (CONFIG, with_json(n_head=4), "'n_embd' is 128, but this program needs 256"),
    (CONFIG, with_json(activation_function="relu"), 'needs "gelu_new"'),
    (CONFIG, with_json(layer_norm_epsilon="small"), "must be above 0"),
    (TOKENIZER, cut_to(-1), "not JSON"),
    (TOKENIZER, with_json(pre_tokenizer={"type": "Whitespace"}), "not a byte-level BPE"),
    (TOKENIZER, replaced(b'"merges": []', b'"merges": ["a b"]'), "lacks 'ab'"),
    (TOKENIZER, replaced(b'"merges": []', b'"merges": [7]'), "merge 0 is not a pair"),
    (TOKENIZER, replaced(b'"a": 97', b'"a": -1'), "no number below"),
    (TOKENIZER, replaced(b'"a": 97', b'"a": 999'), "token 999 is not one of the model's"),
]


@pytest.mark.parametrize(("name", "damage", "words"), BAD_FILES, ids=[row[2] for row in BAD_FILES])
def test_a_bad_file_is_refused(copy, name, damage, words):
    damage(copy / name)
    done = gpt2(copy, "a", "--device", "cpu")
    assert done.returncode == 1 and words in done.stderr.decode() and not done.stdout


@pytest.mark.parametrize("options", [("more",), ("--tokens", "1.5"), ("--temperature", "nan")])
def test_a_wrong_command_line_gives_status_2(tmp_path, options):
    done = gpt2(tmp_path, "a", *options)
    assert done.returncode == 2 and done.stderr and not done.stdout
