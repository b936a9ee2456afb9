"""Times a plan's refresh beside POT, and measures training's memory on two large domains."""

import statistics
import tempfile
import warnings
from pathlib import Path

import ot
import torch
from torch.nn.functional import normalize

from kgzoo import TransportPlan
from measure import arguments, kgzoo_command, timed

EPSILON = 1e-4
FACTS_PER_ENTITY, RELATIONS = 5, 50


def compare(size, device):
    x, y = normalize(torch.randn(2, size, 100, device=device), dim=2)
    uniform = x.new_full((size,), 1 / size)

    def by_pot():
        with warnings.catch_warnings(action="ignore"):  # it has not converged
            return ot.bregman.sinkhorn_log(uniform, uniform, ot.dist(x, y), EPSILON, numItermax=100)

    def refresh(start=None):
        plan = TransportPlan.between(x, y, EPSILON, start=start)
        plan.barycentres()
        return plan

    def describe(name, seconds, matrix):
        error = (matrix.sum(0) - uniform).abs().sum() + (matrix.sum(1) - uniform).abs().sum()
        cost = (matrix * ot.dist(x, y)).sum()
        print(
            f"{name:26}{seconds:7.3f} s {baseline / seconds:6.1f}x, "
            f"error {error:.3f}, cost {cost:.4f}"
        )

    print(f"\n{size:,} x {size:,} unit vectors, d=100, epsilon={EPSILON}")
    matrix, baseline = timed(by_pot)
    describe("POT, 100 log iterations", baseline, matrix)
    matrix, seconds = timed(lambda: ot.emd(uniform, uniform, ot.dist(x, y), numItermax=10**8))
    describe("POT, exact", seconds, matrix)
    earlier = TransportPlan.between(normalize(x + 0.01 * torch.randn_like(x)), y, EPSILON)
    for name, start in ("kgzoo, cold", None), ("kgzoo, warm", earlier.potential):
        plans, times = zip(
            *(timed(lambda start=start: refresh(start)) for _ in range(3)), strict=True
        )
        matrix = torch.cat([block.to_dense() for _, block in plans[0].blocks()]) / size
        describe(name, statistics.median(times), matrix)


def train_large(entities, device):
    print(f"\n{entities:,} entities a side, {FACTS_PER_ENTITY} random facts each, two epochs")
    with tempfile.TemporaryDirectory() as folder:
        for domain in 1, 2:
            heads = torch.arange(entities).repeat(FACTS_PER_ENTITY)
            tails = (entities * torch.rand(len(heads)) ** 3).long()
            triples = torch.stack([heads, torch.randint_like(heads, RELATIONS), tails], 1).tolist()
            lines = (
                f"{domain}:{head}\t{relation}\t{domain}:{tail}\n"
                for head, relation, tail in triples
            )
            Path(folder, f"domain{domain}.tsv").write_text("".join(lines))
        common = (
            "--data",
            folder,
            "--epochs",
            2,
            "--device",
            device,
            "--out",
            Path(folder, "run"),
            "--overwrite",
        )
        for flags in (
            "--scorer rescal --regularizer wd",
            "--scorer rescal --regularizer mmd",
            "--scorer profile",
        ):
            _, seconds, memory = kgzoo_command("train", *flags.split(), *common)
            print(f"{flags:36}{seconds:5.0f} s {memory:5.2f} GB")


given = arguments(
    __doc__,
    ("--sizes", {"type": int, "nargs": "*", "default": [2700]}),
    ("--large", {"type": int, "nargs": "*", "default": [30_000]}),
)
torch.manual_seed(0)
# First, since a child's peak memory starts at its parent's.
for entities in given.large:
    train_large(entities, given.device)
for size in given.sizes:
    compare(size, given.device)
