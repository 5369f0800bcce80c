import os
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from test_solitaire_commands import SOLVED, TWO_PEGS

from pgx_like.errors import InputError
from pgx_like.gymnasium import GameVectorEnv

SOLITAIRE, CONNECT_FOUR = (f"hopjax.gym:hopjax/{name}-v0" for name in ("Solitaire", "ConnectFour"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options", "penalty"),
    [("Solitaire", {}, -10), ("JumpIn", {}, -1), ("ConnectFour", {"opponent": "random"}, -50)],
)
def test_gymnasium_accepts_each_game(name, options, penalty):
    env = gymnasium.make(f"hopjax.gym:hopjax/{name}-v0", render_mode="ansi", **options).unwrapped
    check_env(env)
    env.reset(seed=1)
    assert env.step(2**40)[1] == penalty and "\n" in env.render()
    (_, info), ended = env.reset(), False
    while not ended:
        assert (env.action_masks() == info["action_mask"]).all()
        _, reward, terminated, truncated, info = env.step(
            env.action_space.sample(info["action_mask"])
        )
        ended = terminated or truncated
        assert ended or reward in (1, -1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Solitaire", {}),
        ("Solitaire", {"max_episode_steps": 28}),
        ("JumpIn", {"puzzles": ".....\nHHHH.\n..B.B\n.....\nM...B"}),
    ],
)
def test_a_vector_steps_as_gymnasiums_own_loop_over_single_boards_does(name, options):
    ours, plain = (
        gymnasium.make_vec(f"hopjax.gym:hopjax/{name}-v0", 3, mode, render_mode="ansi", **options)
        for mode in (None, "sync")
    )
    assert isinstance(ours, GameVectorEnv)
    ours.action_space.seed(0)
    found, wanted, ends = ours.reset(seed=0), plain.reset(seed=0), 0
    for step in range(450):
        np.testing.assert_equal(found, wanted)
        masks = tuple(found[-1]["action_mask"])
        actions = ours.action_space.sample(masks if step % 7 else None)
        found, wanted = ours.step(actions), plain.step(actions)
        ends += (found[2] | found[3]).sum()
        if step == 10:
            some = np.array([True, False, True])
            reset, loop = (env.reset(options={"reset_mask": some}) for env in (ours, plain))
            np.testing.assert_equal(reset[0], loop[0])
            np.testing.assert_equal(reset[1]["_action_mask"], some)
            found = wanted = reset
    assert ends > 3 and ours.render() == plain.render()


def test_a_vector_of_games_of_chance_repeats_with_its_seed_and_no_episode_repeats_the_last():
    def replies(seed):
        env = gymnasium.make_vec("hopjax.gym:hopjax/ConnectFour-v0", 32, opponent="random")
        openings = [env.reset(seed=seed)[0]]
        for _ in range(2):
            assert env.step([-1] * 32)[2].all()
            openings.append(env.step([-1] * 32)[0])
        return [opening.tobytes() for opening in openings]

    assert replies(0) == replies(0) and len({*replies(0), *replies(1)}) == 6


def test_an_episode_begins_on_a_given_board():
    env, many = gymnasium.make(SOLITAIRE), gymnasium.make_vec(SOLITAIRE, 2)
    observation, info = env.reset(options={"board": TWO_PEGS})
    assert np.flatnonzero(observation).tolist() == [10, 17]
    assert env.step(info["action_mask"].argmax())[1:3] == (100, True)
    opening = env.reset()[0]
    assert many.reset(options={"board": observation})[0].sum(axis=1).tolist() == [2, 2]
    assert many.reset(options={"board": [opening, TWO_PEGS]})[0].sum(axis=1).tolist() == [32, 2]
    for options, words in ({"board": SOLVED}, "over"), ({"start": "d4"}, "no option 'start'"):
        with pytest.raises(InputError, match=words):
            env.reset(options=options)
    env = gymnasium.make(CONNECT_FOUR, opponent="random")
    assert env.reset(options={"board": "332"})[0].sum() == 3
    with pytest.raises(InputError, match="not the turn"):
        env.reset(options={"board": "33"})


@pytest.mark.parametrize("count", [None, 2])
def test_an_environment_is_pickled_in_mid_episode(count):
    options = {"opponent": "random", **({"num_envs": count} if count else {})}
    env = (gymnasium.make_vec if count else gymnasium.make)(CONNECT_FOUR, **options)
    env.reset(seed=1)
    copy = pickle.loads(pickle.dumps(env))
    for column in range(4):
        action = [column] * count if count else column
        np.testing.assert_equal(copy.step(action), env.step(action))


FORKED = f"""
import os, gymnasium, jax, numpy as np
jax.config.update("jax_default_device", jax.devices()[1])  # it stands for a GPU
env = gymnasium.make("{CONNECT_FOUR}")
env.reset(seed=0), env.step(0)
assert {{x.device for x in jax.live_arrays()}} == {{jax.devices()[0]}}
assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"

fork = {{"context": "fork"}}
forked = gymnasium.make_vec("{CONNECT_FOUR}", 2, "async", vector_kwargs=fork)
plain = gymnasium.make_vec("{CONNECT_FOUR}", 2, "sync")
np.testing.assert_equal(forked.reset(seed=3), plain.reset(seed=3))
for step in range(12):
    np.testing.assert_equal(forked.step([step % 5] * 2), plain.step([step % 5] * 2))
forked.close()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_one_environment_stays_on_the_cpu_and_works_in_a_fork():
    variables = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    variables.pop("XLA_PYTHON_CLIENT_PREALLOCATE", None)
    done = subprocess.run(
        [sys.executable, "-c", FORKED], env=variables, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
