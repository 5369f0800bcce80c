"""Whole-process time to a greedy win, beside french-solitaire's recipe in plain PyTorch."""

import json
import tempfile
from statistics import median

import tyro
from processes import HERE, hopjax, python

REFERENCE_STEPS_TO_WIN = 71_776
"""The median over 7 seeds of french-solitaire's own code."""
OTHERS = (
    *(f"--num-envs {count}" for count in (64, 1000, 32_769)),
    *(f"--board {board}" for board in ("french", "wiegleb", "diamond")),
)


def main(seeds: int = 20, reference_seeds: int = 5, others: tuple[str, ...] = OTHERS) -> None:
    """Trains seeds 0, 1, 2 and so on. The defaults were tuned on seeds from 1000 up."""
    per_step = [float(word) for word in python(HERE / "torch_baseline.py").output.split()]
    for name, step in zip(("PyTorch", "PyTorch without oneDNN"), per_step, strict=True):
        print(f"{name}: {step * 1e3:.2f} ms a step, {step * REFERENCE_STEPS_TO_WIN:.0f} s to a win")

    def ratios(seconds: float) -> str:
        return " and ".join(f"{x * REFERENCE_STEPS_TO_WIN / seconds:.1f}x" for x in per_step)

    with tempfile.TemporaryDirectory() as warm:
        hopjax("train-dqn", "--total-steps", 1, cache=warm)
        cases = [("--num-envs 4096", None, seeds), ("--num-envs 4096", warm, seeds)]
        for case, cache, count in cases + [(case, None, 5) for case in others]:
            flags = "train-dqn", *case.split(), "--json", "--seed"
            runs = [hopjax(*flags, seed, cache=cache) for seed in range(count)]
            results = [json.loads(run.output) for run in runs]
            times = [run.seconds for run in runs]
            print(
                f"{case}, {'warm' if cache else 'empty'} cache: "
                f"{sum(result['won'] for result in results)}/{count} won, "
                f"median {median(times):.2f} s ({min(times):.2f} to {max(times):.2f}), "
                f"{'' if 'board' in case else ratios(median(times)) + ', '}"
                f"median {median(result['steps'] for result in results):,.0f} steps, "
                f"peak {max(run.gigabytes for run in runs):.2f} GB",
                flush=True,
            )

    flags = "train-dqn", "--preset", "reference", "--json", "--seed"
    runs = [hopjax(*flags, seed) for seed in range(reference_seeds)]
    results = [json.loads(run.output) for run in runs]
    steps = [result["steps"] for result in results]
    rate = sum(steps) / sum(run.seconds for run in runs)
    print(
        f"--preset reference: {sum(result['won'] for result in results)}/{len(runs)} won, "
        f"median {median(steps):,.0f} steps ({min(steps):,} to {max(steps):,}) and "
        f"{median(run.seconds for run in runs):.1f} s; "
        f"{rate:,.0f} steps a second, {ratios(REFERENCE_STEPS_TO_WIN / rate)}"
    )


if __name__ == "__main__":
    tyro.cli(main)
