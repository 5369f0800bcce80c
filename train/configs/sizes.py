"""A new DQN run's sizes on an accelerator, where a kernel takes as long for many boards as for few.

The replay ratio is how many moves are replayed for each one that is played. It stays what the
recipe has, whatever the number of environments.

- A run that stops at its goal gives a longer round larger batches, and so needs fewer rounds.
- So does a run on a schedule with Muon, as long as it keeps some thousands of updates.
- With Adam, a schedule gives it more updates, as on a CPU. With fewer, it would end up weaker.
"""

import math

from train.configs.dqn import DQNConfig
from train.configs.recipes import ACCELERATOR_ENVS

MOST_BATCH = 4096
"""Beyond this, a longer round gets more updates."""
LEAST_UPDATES = 5000
"""Larger batches never leave a schedule with fewer."""
MOST_RATE = 2.0
"""The learning rate rises with the root of the batch's growth, up to so many times."""
CHUNKS = 6
"""About how many a schedule has at most, as the greedy games after each are many kernels."""


def fit_chunks(config: DQNConfig) -> DQNConfig:
    """On any device, shortens the chunks so that the last does not run far past the schedule."""
    if not config.schedule_steps or config.has_budget:
        return config
    rounds = math.ceil(config.schedule_steps / (config.num_envs * config.round_length))
    chunks = math.ceil(rounds / config.rounds_per_chunk)
    return config.fitted({"rounds_per_chunk": math.ceil(rounds / chunks)})


def for_accelerator(config: DQNConfig) -> DQNConfig:
    """What the user chose stands. With any of the batch settings chosen, so does all the rest."""
    chosen = config.chosen().keys()
    is_reference = config.num_envs == 1
    if is_reference or config.start_from or chosen & {"batch_size", "updates_per_round"}:
        return config

    if config.game in ACCELERATOR_ENVS and "num_envs" not in chosen:
        config = config.fitted(
            {"num_envs": ACCELERATOR_ENVS[config.game], "steps_per_round": config.round_length}
        )
    steps = config.num_envs * config.round_length
    longer = steps / config.round_moves
    growth = min(longer, MOST_BATCH / config.batch_size)
    if schedule := config.schedule_steps:
        rounds = math.ceil((config.planned_steps or schedule) / steps)
        config = config.fitted({"rounds_per_chunk": math.ceil(rounds / CHUNKS)})
        growth = min(growth, schedule / steps * config.round_updates / LEAST_UPDATES)
        if config.optimizer != "muon" or growth < 2:
            return config
    if "round_moves" in chosen or longer <= 1:
        return config
    growth = 2 ** int(math.log2(growth))
    return config.fitted(
        {
            "round_moves": steps,
            "batch_size": config.batch_size * growth,
            "updates_per_round": round(config.updates_per_round * longer / growth),
            "buffer_size": max(config.buffer_size, 4 * steps),
            "learning_rate": config.learning_rate * min(growth**0.5, MOST_RATE),
        }
    )
