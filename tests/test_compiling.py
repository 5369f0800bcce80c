"""XLA has miscompiled large batches before (jax-ml/jax#39103), so ours are checked."""

from functools import partial

import jax
import numpy as np
import pytest
from test_page import random_positions, untrained

from train.runner.compilation import compiler_options

OPTIMISED = True
BOARDS = 32_769


@pytest.mark.parametrize("is_brief", [False, True])
@pytest.mark.parametrize("name", ["triangle", "convolutions", "tuples"])
def test_a_large_compiled_batch_scores_as_a_few_boards_do_uncompiled(name, is_brief):
    policy = untrained(name)
    few = jax.tree.map(lambda x: x[:61], random_positions(policy.game.rules, 64))
    many = jax.tree.map(lambda x: np.resize(x, (BOARDS, *x.shape[1:])), few)
    scores = partial(policy.network.scores, policy.game)
    compiled = jax.jit(scores).lower(policy.params, many).compile(compiler_options(is_brief))
    expected = np.asarray(scores(policy.params, few))
    assert len(np.unique(expected)) > 30
    found = compiled(policy.params, many)
    np.testing.assert_allclose(found, expected[np.arange(BOARDS) % 61], atol=1e-4)
