"""The same network in PyTorch.

`python network.py` writes network.json. `python network.py ROWS COLUMNS SIZE BATCH`
times ten epochs of regression on one thread.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[[Tensor], Tensor]


def cubic_step(x: Tensor) -> Tensor:
    t = (x / 4 + 0.5).clamp(0, 1)
    return x * t * t * (3 - 2 * t)


def polynomial_wave(turns: Tensor) -> Tensor:
    r = turns - turns.round()
    return 6.125 * r - 35 * r**3 + 42 * r**5


class Network:
    def __init__(self, sizes: list[int], n_periodic: int, levels: int) -> None:
        shapes = [s for a, b in pairwise(sizes) for s in [(a, b), (b,)]]
        shapes += [(sizes[0],), (n_periodic, 16, 5), (levels + 1, levels)]
        self.parts = [torch.empty(shape, requires_grad=True) for shape in shapes]
        paces = [p for a in sizes[:-1] for p in [(a**-0.5, 1), (0.1, 0)]]
        paces += [(1, 1), (0.05, 0), (0.3, 1)]
        groups = [
            {"params": part, "lr": 0.06 * pace, "weight_decay": 0.02 * decay / pace}
            for part, (pace, decay) in zip(self.parts, paces)
        ]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True)

    def outputs(
        self, x: Tensor, places: Tensor, activate: Function, wave: Function
    ) -> Tensor:
        *layers, scales, waves, table = self.parts
        heights = wave(x[:, : len(waves), None] * waves[..., 0] + waves[..., 1])
        embedded = torch.einsum("rck,cko->roc", heights, waves[..., 2:]).flatten(1)
        values = torch.cat([embedded, x, table[places]], 1) * scales
        for at in range(0, len(layers), 2):
            values = activate(values) if at else values
            values = torch.addmm(layers[at + 1], values, layers[at])
        return values


def write_reference() -> None:
    torch.set_default_dtype(torch.float64)
    row = torch.arange(9.0)
    cells = torch.stack([(row - 3) ** 3, row * 5 % 9, row % 2, row % 3], 1)
    low, middle, high = cells[:, :3].quantile(torch.tensor([0.25, 0.5, 0.75]), 0)
    z = (cells[:, :3] - middle) / (high - low)
    x, places = z / (1 + (z / 3) ** 2).sqrt(), cells[:, 3].long() + 1
    y, network = torch.tensor([0, 1, 1, 0, 1, 0, 0, 1, 1]), Network([12, 4, 4, 2], 2, 3)
    at = torch.arange(float(sum(part.numel() for part in network.parts)))
    torch.nn.utils.vector_to_parameters(0.5 * (1 + 0.37 * at**2).sin(), network.parts)
    found = {"x": [cells]}
    for _ in range(3):
        network.adam.zero_grad()
        outputs = network.outputs(x, places, cubic_step, polynomial_wave)
        functional.cross_entropy(outputs, y).backward()
        found.setdefault("outputs", [outputs])
        found.setdefault("gradient", [part.grad for part in network.parts])
        network.adam.step()
    found["after three steps"] = network.parts
    lists = {
        name: [round(own, 6) for part in parts for own in part.flatten().tolist()]
        for name, parts in found.items()
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(lists) + "\n")


def time_epochs(rows: int, columns: int, size: int, batch: int) -> None:
    """With PyTorch's own GELU and sine, which are faster there than the polynomials."""
    torch.set_num_threads(1)
    x, y = torch.randn(rows, columns), torch.randn(rows, 1)
    places = torch.zeros(rows, dtype=torch.long)
    network = Network([4 * columns, size, size, size, 1], columns, 0)
    for part in network.parts:
        torch.nn.init.normal_(part, std=0.1)

    def activate(values: Tensor) -> Tensor:
        return functional.dropout(functional.gelu(values), 0.1)

    start = time.perf_counter()
    for _ in range(10):
        for chosen in torch.randperm(rows).split(batch):
            network.adam.zero_grad()
            outputs = network.outputs(x[chosen], places[chosen], activate, torch.sin)
            functional.mse_loss(outputs, y[chosen]).backward()
            network.adam.step()
    print(f"{time.perf_counter() - start:.3f} s with PyTorch {torch.__version__}")


if __name__ == "__main__":
    if sys.argv[1:]:
        time_epochs(*map(int, sys.argv[1:]))
    else:
        write_reference()
