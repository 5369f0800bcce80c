"""CayleyPy on the cube, by its own walks, networks and beam search.

It ships no trainer, so the loop here is that of its paper (arXiv 2502.13266): a network learns a
random walk's length by squared error, with Adam.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import tyro
from cayleypy import CayleyGraph, CayleyGraphDef, Predictor
from cayleypy.models import ModelConfig

sys.path.append(str(Path(__file__).parent.parent))
from examples.cube import Cube


@dataclass(frozen=True)
class Settings:
    file: Path
    """A TSV of scrambles, with a heading."""
    skip: int = 0
    count: int = 20
    seconds: float = 300
    """Of training."""
    model: str = "MLP"
    layers: tuple[int, ...] = (512, 256)
    mode: str = "nbt"
    length: int = 20
    batch: int = 1024
    rate: float = 2e-3
    beams: tuple[int, ...] = (1024,)
    seed: int = 0


def train(graph: CayleyGraph, settings: Settings) -> tuple[torch.nn.Module, int]:
    model = ModelConfig(settings.model, 54, 6, list(settings.layers)).build_model()
    optimizer, began, states = torch.optim.Adam(model.parameters()), time.perf_counter(), 0
    while (done := (time.perf_counter() - began) / settings.seconds) < 1:
        optimizer.param_groups[0]["lr"] = settings.rate * (1 - done)
        x, y = graph.random_walks(
            width=1024, length=settings.length, mode=settings.mode, nbt_history_depth=1
        )
        for batch in torch.randperm(len(y)).split(settings.batch):
            optimizer.zero_grad()
            ((model(x[batch]).squeeze(-1) - y[batch].float()) ** 2).mean().backward()
            optimizer.step()
        states += len(y)
    return model, states


def main(settings: Settings) -> None:
    torch.manual_seed(settings.seed)
    cube = Cube()
    rules = CayleyGraphDef.create(cube.turns.tolist(), central_state=cube.goal().tolist())
    graph = CayleyGraph(rules, device="cpu", bit_encoding_width=None, batch_size=4096)
    model, states = train(graph, settings)
    near = graph.bfs(max_diameter=5, return_all_hashes=True)
    rows = settings.file.read_text().splitlines()[1 + settings.skip :][: settings.count]
    for width in settings.beams:
        began = time.perf_counter()
        found = [
            graph.beam_search(
                start_state=cube.from_text(row.split("\t")[0]).tolist(),
                predictor=Predictor(graph, model),
                beam_width=width,
                max_steps=cube.time_limit,
                bfs_result_for_mitm=near,
            )
            for row in rows
        ]
        lengths = [one.path_length for one in found if one.path_found]
        print(
            f"{states:,} states; beam {width:,}: solved {len(lengths)} of {len(rows)}, in a "
            f"mean of {np.mean(lengths or np.nan):.2f} moves; "
            f"{(time.perf_counter() - began) / len(rows):.2f} s each",
            flush=True,
        )


if __name__ == "__main__":
    main(tyro.cli(Settings))
