"""Other libraries' learners on our games, each as a process of its own. `races.py` starts them."""

import json
import os
import time
from typing import Any

import tyro

BEGAN = time.perf_counter()

MASKABLE_PPO: dict[str, dict[str, Any]] = {
    "its defaults": {"envs": 1},
    "64 boards": {
        "envs": 64,
        "n_steps": 32,
        "batch_size": 256,
        "n_epochs": 4,
        "learning_rate": 1e-3,
    },
    "256 boards": {
        "envs": 256,
        "n_steps": 32,
        "batch_size": 1024,
        "n_epochs": 4,
        "learning_rate": 3e-3,
        "ent_coef": 0.01,
    },
    "256 boards, more entropy": {
        "envs": 256,
        "n_steps": 32,
        "batch_size": 1024,
        "n_epochs": 4,
        "learning_rate": 3e-3,
        "ent_coef": 0.05,
    },
}
_PPO = {
    "num_envs": 64,
    "num_steps": 128,
    "num_epochs": 4,
    "num_minibatches": 8,
    "max_grad_norm": 0.5,
}
_PQN = {
    "num_envs": 128,
    "num_steps": 32,
    "num_epochs": 2,
    "num_minibatches": 32,
    "max_grad_norm": 10.0,
}
_DQN = {
    "num_envs": 32,
    "batch_size": 128,
    "buffer_size": 100_000,
    "target_update_freq": 2048,
    "polyak": 0.0,
}
_RELU = {"agent_kwargs": {"activation": "relu"}}
REJAX: dict[str, dict[str, Any]] = {
    "ppo, 1e-3": _PPO | _RELU | {"learning_rate": 1e-3},
    "ppo, 5e-3": _PPO | _RELU | {"learning_rate": 5e-3},
    "pqn, 5e-4": _PQN | {"learning_rate": 5e-4, "td_lambda": 0.65},
    "pqn, 2e-3": _PQN | {"learning_rate": 2e-3, "td_lambda": 0.65},
    "dqn, 3e-4": _DQN | _RELU | {"learning_rate": 3e-4},
    "dqn, 1e-3": _DQN | _RELU | {"learning_rate": 1e-3},
}


def elapsed() -> float:
    return time.perf_counter() - BEGAN


def maskable_ppo(settings: str, seed: int, seconds: float) -> None:
    """Until its greedy game of solitaire wins. Its boards step together, in `make_vec`."""
    import gymnasium
    import numpy as np
    import torch
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecEnv

    torch.backends.mkldnn.enabled = False  # slower on matrices this small
    torch.set_num_threads(len(os.sched_getaffinity(0)))  # by itself, it ignores `taskset`
    name, options = "hopjax.gym:hopjax/Solitaire-v0", dict(MASKABLE_PPO[settings])
    many, one = gymnasium.make_vec(name, options.pop("envs")), gymnasium.make(name)

    class Boards(VecEnv):
        def reset(self) -> Any:
            observations, self.info = many.reset(seed=seed)
            return observations

        def step_async(self, actions: Any) -> None:
            self.actions = actions

        def step_wait(self) -> Any:
            observations, rewards, ended, cut, self.info = many.step(self.actions)
            if (done := ended | cut).any():
                observations, self.info = many.reset(options={"reset_mask": done})
            return observations, rewards / 50, done, [{}] * self.num_envs

        def env_method(self, *_: Any, **__: Any) -> Any:
            return list(np.asarray(self.info["action_mask"], bool))

        def get_attr(self, *_: Any, **__: Any) -> Any:
            return [None] * self.num_envs

        close = set_attr = env_is_wrapped = get_attr

    boards = Boards(many.num_envs, many.single_observation_space, many.single_action_space)
    model, best, won = MaskablePPO("MlpPolicy", boards, seed=seed, **options), -np.inf, False
    while not won and elapsed() < seconds:
        model.learn(8192, reset_num_timesteps=False)
        (observation, info), done, total = one.reset(seed=0), False, 0.0
        while not done:
            action = model.predict(
                observation, action_masks=info["action_mask"], deterministic=True
            )
            observation, reward, done, _, info = one.step(int(action[0]))
            total += float(reward)
        best, won = max(best, total), bool(info["is_success"])
    print(json.dumps({"won": won, "best_return": best, "steps": model.num_timesteps}))


def rejax(settings: str, seed: int, seconds: float) -> None:
    """Trains on Pgx's Breakout for so long, and then plays 2,000 games, greedily or as it would."""
    import jax
    import jax.numpy as jnp
    import pgx
    import rejax as library
    from gymnax.environments import spaces
    from rejax.evaluate import evaluate

    game, limit = pgx.make("minatar-breakout"), 1000

    class Breakout:
        """With the interface that Rejax expects."""

        default_params = None

        def action_space(self, _: Any) -> Any:
            return spaces.Discrete(game.num_actions)

        def observation_space(self, _: Any) -> Any:
            return spaces.Box(0, 1, (400,), jnp.float32)

        def reset(self, key: Any, _: Any) -> Any:
            state = game.init(key)
            return state.observation.ravel().astype(jnp.float32), state

        def step(self, key: Any, state: Any, action: Any, _: Any) -> Any:
            key, other = jax.random.split(key)
            after = game.step(state, action, key)
            done = after.terminated | (after._step_count >= limit)
            state = jax.tree.map(lambda *x: jnp.where(done, *x), game.init(other), after)
            return state.observation.ravel().astype(jnp.float32), state, after.rewards[0], done, {}

    kind, env = settings.partition(",")[0], Breakout()
    # The total only sets how fast epsilon falls: over the first tenth of about what it will play.
    total = int(seconds * 50_000)
    learner = library.get_algo(kind).create(env=env, total_timesteps=total, **REJAX[settings])
    turns = 65_536 // (learner.num_envs * getattr(learner, "num_steps", 1))
    advance = jax.jit(
        lambda x: jax.lax.fori_loop(0, turns, lambda _, x: learner.train_iteration(x), x),
        donate_argnums=0,
    )
    state = jax.jit(learner.init_state)(jax.random.PRNGKey(seed))
    while elapsed() < seconds:
        state = jax.block_until_ready(advance(state))

    def greedy(observation: Any, key: Any) -> Any:
        if kind == "ppo":
            logits = learner.actor.apply(
                state.actor_ts.params, observation[None], method="_action_dist"
            ).logits
            return logits[0].argmax()
        return learner.agent.apply(state.q_ts.params, observation[None])[0].argmax()

    returns = {
        name: float(evaluate(act, jax.random.PRNGKey(1), env, None, 2000, limit)[1].mean())
        for name, act in (("greedy", greedy), ("its own policy", learner.make_act(state)))
    }
    print(json.dumps({"mean_return": max(returns.values()), "steps": int(state.global_step)}))


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"maskable-ppo": maskable_ppo, "rejax": rejax})
