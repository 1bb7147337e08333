"""Launches Triton kernels: triton_kernels.py matmul|attention|tune|train ..."""

import sys

import torch
import triton
import triton.language as tl

# Enough tiles for the traced compute unit to get one.
SIZE = 2048
# Enough launches of the tuned kernel to outweigh the tuning.
STEPS = 60


@triton.jit
def matmul(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, n, BK):
        inner = k + tl.arange(0, BK)
        left = tl.load(a + rows[:, None] * n + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    d = tl.arange(0, D)
    query = tl.load(q + rows[:, None] * D + d[None, :])
    peak = tl.full((BM,), -1e30, tl.float32)
    norm = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, D), tl.float32)
    for start in range(0, n, BN):
        keys = start + tl.arange(0, BN)
        score = tl.dot(query, tl.load(k + keys[None, :] * D + d[:, None]))
        higher = tl.maximum(peak, tl.max(score, 1))
        weight = tl.exp2(score - higher[:, None])
        decay = tl.exp2(peak - higher)
        norm = norm * decay + tl.sum(weight, 1)
        peak = higher
        values = tl.load(v + keys[:, None] * D + d[None, :])
        total = tl.dot(weight.to(tl.float16), values, total * decay[:, None])
    tl.store(out + rows[:, None] * D + d[None, :], (total / norm[:, None]).to(tl.float16))


def tiles(meta: dict[str, int]) -> tuple[int, int]:
    return SIZE // meta["BM"], SIZE // meta["BN"]


def run_matmul(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    matmul[tiles](a, b, c, SIZE, BM=128, BN=128, BK=64)


def run_attention(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    attention[(128,)](a, b, b, c, SIZE, BM=128, BN=64, D=128)


def run_autotuner(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, launches: int = 1) -> None:
    shapes = [(32, 32, 32, 2), (64, 64, 32, 4), (128, 128, 64, 4), (256, 128, 32, 8)]
    configs = [triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=warps) for m, n, k, warps in shapes]
    tuned = triton.autotune(configs, key=["n"])(matmul)
    for _ in range(launches):
        tuned[tiles](a, b, c, SIZE)
    print("warps:", tuned.best_config.num_warps)


def run_training(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    run_autotuner(a, b, c, launches=STEPS)


def main() -> None:
    runs = {"matmul": run_matmul, "attention": run_attention, "tune": run_autotuner, "train": run_training}
    tensors = [torch.empty(SIZE * SIZE, torch.float16) for _ in range(3)]
    for name in sys.argv[1:]:
        runs[name](*tensors)
    torch.cuda.synchronize()
    print("the program is done")


if __name__ == "__main__":
    main()
