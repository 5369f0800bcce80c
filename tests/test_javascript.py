"""JAX's operations in JavaScript, where the two would differ if one were naive."""

import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from pgx_like.errors import InputError
from train.export.javascript.module import Module

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="there is no node on the PATH")

INTS = np.int32([[0, 1, -1, 7], [-128, 33, 2**31 - 1, -(2**31)], [3, -9, 255, 3]])
FLOATS = np.float32([[0.5, -1.5, 2.5, 0], [3e9, -3e9, 0.3, 7], [-2.5, 1, 1, -0.7]])


def arithmetic(x, _):
    found = []
    for y in (x.astype(kind) for kind in ("int32", "uint32", "int8", "uint16")):
        a, b = y.reshape(-1, 1), y.reshape(1, -1)
        shifts = lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic
        found += [f(a, b) for f in (lax.add, lax.mul, lax.div, lax.rem, lax.max, lax.lt, *shifts)]
        found += [~y, -y, y**3, lax.population_count(y), lax.clz(y), y // 7, y.prod(dtype=y.dtype)]
        found += [jnp.bitwise_and.reduce(y), y.min(0), y.astype("float32")]
    return found


def rounding(_, x):
    nan = jnp.where(x == 7, jnp.nan, x)
    found = [nan.astype(kind) for kind in ("int32", "uint8", "bool")]
    found += [jnp.round(x), lax.round(x), x % 2, nan.argmax(), nan.argmin(1), jnp.sort(nan)]
    return found, jax.nn.softmax(x), jax.nn.sigmoid(x), lax.bitcast_convert_type(x, np.uint8)


def indexing(i, x):
    rows = i.ravel()
    found = [x.ravel().at[rows].get(mode=mode) for mode in ("fill", "clip")]
    found += [x.at[rows[:4], 1].add(2), x.at[rows[:4]].max(x[0]), x.at[:, i[0, 3]].set(5)]
    found += [jnp.take_along_axis(x, i % 4, 1), jax.vmap(lambda y, j: y.at[j].set(9))(x, i[:, 0])]
    found += [
        lax.dynamic_slice(x, i[0, 2:], (2, 2)),
        lax.dynamic_update_slice(x, x[:1, :2], i[2, :2]),
    ]
    found += [lax.pad(x, x[0, 0], [(1, -1, 1), (-1, 2, 0)]), jnp.tile(x[::-1].T, (2, 1)), *x]
    return found, jnp.searchsorted(jnp.sort(rows), i), lax.top_k(i, 3), jnp.nonzero(i, size=5)


def sums(i, x):
    x = jnp.clip(x, -3, 3)
    image, kernel = jnp.stack([x, -x * x], -1)[None], x.reshape(2, 1, 2, 3)
    how = (1, 2), "SAME", None, (2, 1), ("NHWC", "HWIO", "NHWC")
    found = [
        lax.conv_general_dilated(image, kernel, *how),
        jnp.einsum("ab,cb,ac->a", x, x, x[:, :3]),
    ]
    found += [lax.reduce_window(x, -np.inf, lax.max, (2, 2), (1, 2), "SAME"), i @ i.T]
    return found, i.cumsum(0), lax.cummax(x, 1, reverse=True), (i > 0) @ (i.T > 0)


def loops(i, x):
    def halved(n):
        return lax.while_loop(lambda c: c[0] > 1, lambda c: (c[0] // 2, c[1] + 1), (n, 0))

    def swap(pair, row):
        return (pair[1] + row, pair[0]), pair[0][::-1]

    chosen = [lax.switch(n, [jnp.abs, jnp.negative, jnp.sign], x) for n in i[0]]
    return jax.vmap(halved)(i.ravel()), lax.scan(swap, (x[0], x[2]), x, reverse=True), chosen


def luck(i, _):
    keys = jax.random.split(jax.random.fold_in(jax.random.key(i[0, 3]), i[2, 0]), 3)
    found = [jax.vmap(jax.random.uniform)(keys), jax.random.randint(keys[i[0, 1]], (2, 5), 1, 7)]
    return found, jax.random.permutation(keys[0], 9), jax.random.categorical(keys[2], i[0] / 3)


@pytest.mark.parametrize("function", [arithmetic, rounding, indexing, sums, loops, luck])
def test_node_gives_what_jax_does(function):
    module = Module()
    module.add("f", function, INTS, FLOATS)
    found = module.run([("f", INTS[::-1], FLOATS[::-1]), ("f", INTS, FLOATS)])[1]
    expected = jax.tree.leaves(jax.jit(function)(INTS, FLOATS))
    for i, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        within = 1e-5 if theirs.dtype == np.float32 else 0
        np.testing.assert_allclose(ours, np.ravel(theirs), within, within, err_msg=f"result {i}")


def test_an_unknown_operation_is_refused_by_its_name_and_line():
    with pytest.raises(InputError, match=r"operation lgamma.*test_javascript.py:\d+"):
        Module().add("f", lambda x: lax.lgamma(x), FLOATS)
