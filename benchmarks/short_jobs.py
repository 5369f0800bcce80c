"""A short run of each kind, as whole processes, to compare one set of libraries with another."""

import tempfile
from importlib.metadata import version
from statistics import median

from processes import hopjax

JOBS = (
    "train-qtable",
    "train-dqn --preset general --schedule-steps 500000",
    "train-selfplay --run-dir {run}",
    "evaluate {run} --search 200 --episodes 200",
    "match mcts:200 mcts:40",
)

if __name__ == "__main__":
    main_job = median(hopjax("train-dqn", "--seed", seed).seconds for seed in range(5))
    print(f"JAX {version('jax')}\ntrain-dqn, the median of 5 seeds: {main_job:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        for job in JOBS:
            done = hopjax(*(word.format(run=folder) for word in job.split()))
            assert done.exit_code == 0, job
            print(f"{job}: {done.seconds:.1f} s", flush=True)
