"""What the benchmark times, in suites. It needs no PyTorch, so compiling can start before that."""

from dataclasses import dataclass, replace

SMALLER, LARGER, INPUTS_OFFSET, ALL_OFFSET = CLIFFS = (
    "sizes - 1",
    "sizes + 1",
    "inputs offset",
    "all offset",
)


@dataclass(frozen=True)
class Workload:
    name: str  # a kind, an element type, and a shape
    suite: str
    sizes: tuple[int, ...]
    cliff: str = ""  # one of CLIFFS, for a variation on the workload of this name

    @property
    def kind(self) -> str:
        return self.name.split()[0]

    @property
    def element(self) -> str:
        return self.name.split()[1]


def size_of(text: str) -> int:
    base, _, power = text.partition("^")
    return int(int(base) ** int(power or 1))


def suite(name: str, *entries: str | tuple[str, tuple[int, ...]]) -> list[Workload]:
    """An entry's sizes are those of its name, unless they are given beside it."""
    return [
        Workload(entry, name, tuple(map(size_of, entry.split()[2].split("x"))))
        if isinstance(entry, str)
        else Workload(entry[0], name, entry[1])
        for entry in entries
    ]


WORKLOADS = [
    *suite(
        "memory",
        "axpy f32 2^26",
        "argmax f32 4096x4096x1",
        "argmax f32 262144x128x1",
        "argmax f32 1024x50257x1",
        "argmax f32 8x4194304x1",
        "argmax f32 256x1024x256",
        "argmax f32 64x512x1000",
        "softmax bf16 32768x1024",
        "softmax bf16 8192x16384",
        "softmax bf16 2048x50257",
        "softmax bf16 1024x131072",
        "layernorm bf16 16384x4096",
        "transpose f32 8192x8192",
        "sum f32 2^28",
        "cumsum f32 2^27",
        "histogram i32 2^27",
        ("dns i64 2^23x6", (2**23,)),
        "rgb2gray u8 16x2160x3840",
        "blur f32 8192x8192",
        ("preprocess u8 32x1080x1920", (32, 1080, 1920, 640, 640)),
    ),
    *suite(
        "plain",
        "rmsnorm bf16 16384x4096",
        "rotary bf16 8x4096x32x128",
        "cross-entropy bf16 8192x32000",
        "layernorm-backward bf16 16384x4096",
        "embedding bf16 128256x4096x32768",
        "dequant-matvec u8 28672x8192",
        "max-pool f32 128x64x112x112",
        "laplacian f32 256x512x512",
        "column-sum f32 16384x4096",
        "compact f32 2^26",
    ),
    *suite(
        "science",
        "spmv-even f32 2^22",
        "spmv-power-law f32 2^22",
        "nbody f32 65536",
        "jacobi f32 8192x8192",
    ),
    *suite(
        "arithmetic",
        "matmul bf16 1024x1024x1024",
        "matmul bf16 4096x4096x4096",
        "matmul bf16 8192x8192x8192",
        "matmul bf16 16x8192x8192",
        "matmul bf16 4000x3000x5000",
        "matmul f32 4096x4096x4096",
        "linear-gelu bf16 8192x4096x1024",
        "conv3x3 bf16 64x56x56x128",
        "attention bf16 4x16x4096x128",
        "attention-causal bf16 4x16x4096x128",
        "matmul-f8 f8e4m3 4096x4096x4096",
        "matmul-i8 i8 4096x4096x4096",
    ),
    *suite(
        "models",
        "matmul bf16 32x14336x4096",  # Llama 3 8B: decoding 32 or 64 sequences, up and down
        "matmul bf16 64x4096x14336",
        "matmul bf16 256x6144x4096",  # its queries, keys and values, for a short prompt
        "matmul bf16 2048x14336x4096",  # and a long one, up and down
        "matmul bf16 2048x4096x14336",
        "matmul bf16 8192x3072x768",  # BERT base, up and down
        "matmul bf16 8192x768x3072",
        "matmul bf16 768x3072x8192",  # and the gradient of those weights
        "matmul bf16 1024x1024x16384",  # BERT large: that of an attention projection
        "matmul bf16 200704x256x64",  # ResNet-50's 1x1 convolutions, on 64 images
        "matmul bf16 50176x128x512",
        "matmul bf16 4096x50257x768",  # GPT-2's logits
        "matmul-nt bf16 4096x4096x4096",
        "matmul-tn bf16 4096x4096x4096",
        "matmul-tt bf16 4096x4096x4096",
    ),
]
ARITHMETIC_SUITES = ("arithmetic", "models")  # which have no floor
SUITES = tuple(dict.fromkeys(workload.suite for workload in WORKLOADS))


def chosen(names: list[str]) -> list[Workload]:
    """The workloads of each suite named, and those whose names start so, in the order asked."""
    found: list[Workload] = []
    for name in names:
        matches = [w for w in WORKLOADS if w.suite == name or w.name.startswith(name)]
        if not matches:
            raise ValueError(f"'{name}' is no suite, and no workload's name starts with it")
        found += matches
    return list(dict.fromkeys(found))


def cliffs_of(workload: Workload) -> list[Workload]:
    """Every size moves at once, but for a size of 1, which stands for an absent axis."""

    def moved(by: int) -> tuple[int, ...]:
        return tuple(size + by * (size > 1) for size in workload.sizes)

    steps = {SMALLER: -1, LARGER: 1}
    return [replace(workload, cliff=cliff, sizes=moved(steps.get(cliff, 0))) for cliff in CLIFFS]
