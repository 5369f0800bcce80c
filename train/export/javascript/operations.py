"""JAX's operations on arrays. Each takes the program, its results' types, and its operands."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import lax
from numpy.lib.stride_tricks import sliding_window_view

from train.export.javascript.program import ARRAYS, Program, Untranslatable, View

HELPERS = """
const {abs,min,max,imul,floor,round,sign}=Math,two=new Uint32Array(2);
const expand=(codes,book)=>{const x=new Float32Array(codes.length);
for(let i=0;i<x.length;i++)x[i]=book[codes[i]];return x};
const ones=(x)=>{let n=0;for(;x;x&=x-1)n++;return n};
const order=(n,compare)=>Array.from({length:n},(_,i)=>i).sort(compare);
const compare=(a,b)=>a==a&&b==b?(a>b)-(a<b):(a!=a)-(b!=b);
const TURNS=[13,15,26,6,17,29,16,24],keys=new Int32Array(3);
const threefry=(k,l,a,b)=>{keys[0]=k;keys[1]=l;keys[2]=k^l^0x1bd11bda;a=a+k|0;b=b+l|0;
for(let i=1;i<6;i++){for(let j=0;j<4;j++){const r=TURNS[(i-1)%2*4+j];a=a+b|0;b=(b<<r|b>>>32-r)^a}
a=a+keys[i%3]|0;b=b+keys[(i+1)%3]+i|0}two[0]=a;two[1]=b};
"""
FORMULAS = {
    **{
        name: f"{{0}}{sign}{{1}}"
        for name, sign in zip(("add", "sub", "and", "or", "xor"), "+-&|^", strict=True)
    },
    **{name: f"Math.{name}({{0}})" for name in ("abs", "sign", "floor", "ceil", "sqrt", "tanh")},
    **{name: f"Math.{name}({{0}})" for name in ("exp", "expm1", "log", "log1p", "log2", "cbrt")},
    **{name: f"Math.{name}({{0}})" for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    "atan2": "Math.atan2({0},{1})",
    **{name: f"{name}({{0}},{{1}})" for name in ("min", "max")},
    **{"eq": "+({0}=={1})", "ne": "+({0}!={1})", "lt": "+({0}<{1})", "le": "+({0}<={1})"},
    **{"gt": "+({0}>{1})", "ge": "+({0}>={1})", "lt_to": "+(compare({0},{1})<0)"},
    **{"le_to": "+(compare({0},{1})<=0)", "eq_to": "+!compare({0},{1})"},
    **{"neg": "-{0}", "exp2": "2**{0}", "pow": "{0}**{1}", "rsqrt": "1/Math.sqrt({0})"},
    **{"logistic": "1/(1+Math.exp(-{0}))", "is_finite": "+isFinite({0})"},
    "clamp": "min(max({1},{0}),{2})",
    "population_count": "ones({0}&{mask})",
    "clz": "Math.clz32({0}&{mask})-32+{bits}",
    "shift_left": "{1}>>>0<{bits}?{0}<<{1}:0",
    "shift_right_logical": "{1}>>>0<{bits}?({0}&{mask})>>>{1}:0",
    "shift_right_arithmetic": "{0}<<32-{bits}>>32-{bits}>>min({1}>>>0,31)",
}
"""A typed array wraps an integer that it is given, and rounds a float. The rest is as in XLA."""
OF_FLOATS = {"mul": "{0}*{1}", "div": "{0}/{1}", "rem": "{0}%{1}", "square": "{0}*{0}"}
OF_INTEGERS = {"mul": "imul({0},{1})", "div": "{1}?{0}/{1}:-1", "rem": "{1}?{0}%{1}:{0}"}
OF_INTEGERS |= {"square": "imul({0},{0})", "not": "~{0}"}
OF_BOOLS = {"not": "1-{0}", "add": "{0}|{1}", "mul": "{0}&{1}"}
ROUNDINGS = "sign({0})*round(abs({0}))", "abs({0}%1)==.5?2*round({0}/2):round({0})"
FOLDS = {"sum": "add", "prod": "mul"} | {name: name for name in ("min", "max", "and", "or", "xor")}


def formula(name: str, kind: str) -> Callable[..., str]:
    own = OF_FLOATS if kind == "float32" else OF_BOOLS if kind == "bool" else OF_INTEGERS
    bits = np.iinfo(kind).bits if "int" in kind else 32
    return partial((FORMULAS | own)[name].format, bits=bits, mask=2**bits - 1)


def mapped(program: Program, out: Any, write: Callable[..., str], *views: View) -> View:
    result, views = program.new(out.dtype, out.shape), (*(x.spread(out.shape) for x in views),)
    program.lines.append(program.over(lambda y, *x: f"{y}={write(*x)};", result, *views))
    return result


def _elementwise(name: str, program: Program, out: Any, *views: View, **_: Any) -> View:
    return mapped(program, out, formula(name, views[0].kind), *views)


def _select(program: Program, out: Any, which: View, *cases: View) -> View:
    def write(which: View, first: View, *rest: View) -> str:
        return "".join(f"{which}=={i}?{x}:" for i, x in enumerate(rest, start=1)) + str(first)

    return mapped(program, out, write, which, *cases)


def _convert(program: Program, out: Any, x: View, **_: Any) -> View:
    text = "+({0}!=0)" if out.dtype == bool else "{0}"
    if x.is_float and "int" in str(out.dtype):
        text = f"min(max({{0}},{np.iinfo(out.dtype).min}),{np.iinfo(out.dtype).max})"
    return x if x.kind == str(out.dtype) else mapped(program, out, text.format, x)


def _bitcast(program: Program, out: Any, x: View, **_: Any) -> View:
    made = f"new {ARRAYS.get(str(out.dtype))}({program.copy(x).array}.buffer)"
    return View.whole(program.declare(made), out.dtype, out.shape)


def _threefry(program: Program, outs: Any, *views: View) -> list[View]:
    results = [program.new(x.dtype, x.shape) for x in outs]
    write = "threefry({2},{3},{4},{5});{0}=two[0];{1}=two[1];".format
    program.lines.append(program.over(write, *results, *(x.spread(outs[0].shape) for x in views)))
    return results


# Moving elements


def _reshape(program: Program, out: Any, x: View, dimensions: Any = None, **_: Any) -> View:
    x = x if dimensions is None else x.seen(np.transpose, dimensions)
    try:
        return x.seen(np.reshape, out.shape, copy=False)
    except ValueError:
        return program.copy(x).seen(np.reshape, out.shape)


def _broadcast(_: Program, out: Any, x: View, *, broadcast_dimensions: Any, **__: Any) -> View:
    new = [axis for axis in range(len(out.shape)) if axis not in broadcast_dimensions]
    return x.seen(np.expand_dims, new).spread(out.shape)


def _slice(
    _: Program, __: Any, x: View, start_indices: Any, limit_indices: Any, strides: Any
) -> View:
    return x[*map(slice, start_indices, limit_indices, strides or [1] * len(x.shape))]


def _parts(x: View, sizes: Any, axis: int) -> list[View]:
    ends = np.cumsum(sizes).tolist()
    return [
        x[*[slice(None)] * axis, end - size : end] for size, end in zip(sizes, ends, strict=True)
    ]


def _concatenate(program: Program, out: Any, *views: View, dimension: int) -> View:
    result = program.new(out.dtype, out.shape)
    parts = _parts(result, [x.shape[dimension] for x in views], dimension)
    for part, view in zip(parts, views, strict=True):
        program.assign(part, view)
    return result


def _pad(program: Program, _: Any, x: View, value: View, padding_config: Any) -> View:
    shape, inner, kept = [], [], []
    for size, (low, high, gap) in zip(x.shape, padding_config, strict=True):
        end = max(low, 0) + max(size + (size - 1) * gap, 0)
        shape.append(end + max(high, 0))
        inner.append(slice(max(low, 0), end, gap + 1))
        kept.append(slice(max(-low, 0), end + high))
    result = program.copy(value, (*shape,))
    program.assign(result[*inner], x)
    return result[*kept]


def _iota(program: Program, out: Any, *, dimension: int, **_: Any) -> View:
    numbers = program.constant(np.arange(out.shape[dimension], dtype=out.dtype))
    return _broadcast(program, out, numbers, broadcast_dimensions=[dimension])


def _window(x: View, sizes: Any, starts: Any) -> View:
    """It is moved back inside, if need be."""
    window = x[*map(slice, sizes)]
    for start, size, whole, stride in zip(starts, sizes, x.shape, x.layout.strides, strict=True):
        window = window.moved(f"min(max({start},0),{whole - size})*{stride}")
    return window


def _update_slice(program: Program, _: Any, x: View, update: View, *starts: View) -> View:
    program.assign(_window(result := program.copy(x), update.shape, starts), update)
    return result


def _indexed(
    program: Program,
    views: tuple[View, View, View],
    numbers: Any,
    mode: Any,
    write: Callable[[View, View], str],
    outside: Callable[[View], str],
) -> None:
    """Pairs the elements of many windows with those of an array, as the indices place them."""
    (x, indices, many), (within, dropped, indexed, own_batch, their_batch) = views, numbers
    batch = [axis for axis in range(len(many.shape)) if axis not in within]
    many, strides = many.seen(np.transpose, [*batch, *within]), x.layout.strides
    kept = [axis for axis in range(len(x.shape)) if axis not in (*dropped, *own_batch)]
    sizes = dict(zip(kept, many.shape[len(batch) :], strict=True))
    shared = {theirs: strides[own] for own, theirs in zip(own_batch, their_batch, strict=True)}
    steps = [shared.get(axis, 0) for axis in range(len(batch))] + [strides[axis] for axis in kept]

    def each(many: View, window: View, index: View) -> str:
        ends = [(index[i], x.shape[axis] - sizes.get(axis, 1)) for i, axis in enumerate(indexed)]
        offsets = (
            f"min(max({i},0),{end})*{strides[a]}" for (i, end), a in zip(ends, indexed, strict=True)
        )
        text = f"const o={'+'.join(offsets) or 0};{program.over(write, many, window.moved('o'))}"
        if mode != lax.GatherScatterMode.FILL_OR_DROP or not ends:
            return text
        is_inside = "&&".join(f"{i}>>>0<={end}" for i, end in ends)
        return f"if({is_inside}){{{text}}}else{{{outside(many)}}}"

    program.lines.append(
        program.over(each, many, x.strided(many.shape, steps), indices, axes=len(batch))
    )


def _gather(program: Program, out: Any, x: View, indices: View, **how: Any) -> View:
    result = program.new(out.dtype, out.shape)

    def outside(window: View) -> str:
        return (
            ""
            if "key" in x.kind
            else program.assigning(window, View.number(how["fill_value"], x.kind))
        )

    given = how["dimension_numbers"], how["mode"], "{}={};".format, outside
    _indexed(program, (x, indices, result), *given)
    return result


def _scatter(
    name: str, program: Program, _: Any, x: View, indices: View, new: View, **how: Any
) -> View:
    if not name and how["update_jaxpr"] is not None and how["update_jaxpr"].eqns:
        raise Untranslatable("scatter with a function")
    result, combine = program.copy(x), formula(name, x.kind) if name else "{1}".format
    given = (
        how["dimension_numbers"],
        how["mode"],
        lambda a, b: f"{b}={combine(b, a)};",
        lambda _: "",
    )
    _indexed(program, (result, indices, new), *given)
    return result


# Combining elements


def _neutral(name: str, kind: str) -> View:
    span: Any = (-np.inf, np.inf) if kind == "float32" else (0, 1)
    low, high = (np.iinfo(kind).min, np.iinfo(kind).max) if "int" in kind else span
    return View.number(
        {"mul": 1, "min": high, "max": low, "and": high | low if name == "and" else 0}.get(name, 0),
        kind,
    )


def _reduce(name: str, program: Program, out: Any, x: View, axes: Any, **_: Any) -> View:
    result, combine = program.copy(_neutral(name, x.kind), out.shape), formula(name, x.kind)
    totals = result.seen(np.expand_dims, tuple(axes)).spread(x.shape)
    program.lines.append(program.over(lambda y, x: f"{y}={combine(y, x)};", totals, x))
    return result


def _accumulate(name: str, program: Program, _: Any, x: View, axis: int, reverse: bool) -> View:
    result, combine = program.copy(x), formula(name, x.kind)
    rows = result.seen(np.moveaxis, axis, 0)[:: -1 if reverse else 1]
    program.lines.append(program.over(lambda y, x: f"{y}={combine(x, y)};", rows[1:], rows[:-1]))
    return result


def _best(sign: str, program: Program, out: Any, x: View, axes: Any, **_: Any) -> View:
    """The first of the best, or of any NaNs."""

    def each(y: View, row: View) -> str:
        now, best = row.row("j"), row.row("b")
        is_better = f"{now}{sign}{best}" + f"||{now}!={now}&&{best}=={best}" * x.is_float
        return f"let b=0;for(let j=1;j<{row.shape[0]};j++)if({is_better})b=j;{y}=b;"

    result, rows = program.new(out.dtype, out.shape), x.seen(np.moveaxis, axes[0], -1)
    program.lines.append(program.over(each, result, rows))
    return result


def _sort(
    program: Program, outs: Any, *views: View, dimension: int, num_keys: int, **_: Any
) -> Any:
    def each(*rows: View) -> str:
        keys = "||".join(f"compare({x.row('a')},{x.row('b')})" for x in rows[:num_keys])
        moves = (
            f"{y.row('j')}={x.row('o[j]')};" for x, y in zip(rows, rows[len(views) :], strict=False)
        )
        order = f"const o=order({rows[0].shape[0]},(a,b)=>{keys});"
        return f"{order}for(let j=0;j<o.length;j++){{{''.join(moves)}}}"

    results = [program.new(x.dtype, x.shape) for x in outs]
    rows = (x.seen(np.moveaxis, dimension, -1) for x in (*views, *results))
    program.lines.append(program.over(each, *rows, axes=len(outs[0].shape) - 1))
    return results


def _dot(program: Program, out: Any, x: View, y: View, dimension_numbers: Any, **_: Any) -> View:
    """Most of a network's inputs are 0, and cost nothing."""
    (x_summed, y_summed), (x_batch, y_batch) = dimension_numbers
    x_own = [axis for axis in range(len(x.shape)) if axis not in (*x_batch, *x_summed)]
    y_own = [axis for axis in range(len(y.shape)) if axis not in (*y_batch, *y_summed)]
    result, kept = program.copy(View.number(0, out.dtype), out.shape), len(x_batch) + len(x_own)
    x = x.seen(np.transpose, [*x_batch, *x_own, *x_summed])
    y = y.seen(np.transpose, [*y_batch, *y_summed, *y_own])
    shape = x.shape + out.shape[kept:]
    y = y.seen(np.expand_dims, (*range(len(x_batch), kept),)).spread(shape)
    totals = result.seen(np.expand_dims, (*range(kept, len(x.shape)),)).spread(shape)
    add, times = formula("add", result.kind), formula("mul", result.kind)

    def each(x: View, totals: View, y: View) -> str:
        inner = program.over(lambda total, y: f"{total}={add(total, times('a', y))};", totals, y)
        return f"const a={x};if(a){inner}"

    program.lines.append(program.over(each, x, totals, y))
    return result


def _windows(program: Program, x: View, outside: View, *how: Any) -> View:
    """[places..., within a window...], from its sizes, strides, padding, and the two dilations."""
    sizes, strides, padding, gaps, steps = how
    x = _pad(
        program,
        None,
        x,
        outside,
        [(*ends, gap - 1) for ends, gap in zip(padding, gaps, strict=True)],
    )
    spans = [(size - 1) * step + 1 for size, step in zip(sizes, steps, strict=True)]
    return x.seen(sliding_window_view, spans)[*(slice(None, None, n) for n in (*strides, *steps))]


def _reduce_window(name: str, program: Program, out: Any, x: View, **how: Any) -> View:
    names = "window_dimensions", "window_strides", "padding", "base_dilation", "window_dilation"
    windows = _windows(program, x, _neutral(name, x.kind), *map(how.get, names))
    return _reduce(name, program, out, windows, range(len(x.shape), 2 * len(x.shape)))


def _convolve(program: Program, out: Any, x: View, kernel: View, **how: Any) -> View:
    if how["feature_group_count"] > 1 or how["batch_group_count"] > 1:
        raise Untranslatable("a convolution in groups")
    *orders, last = how["dimension_numbers"]
    x, kernel = (
        view.seen(np.transpose, order) for view, order in zip((x, kernel), orders, strict=True)
    )
    names = "window_strides", "lhs_dilation", "rhs_dilation"
    sizes, strides, *dilations = ((1, 1, *n) for n in (kernel.shape[2:], *(how[x] for x in names)))
    padding, rank = [(0, 0), (0, 0), *how["padding"]], len(x.shape)
    x = _windows(program, x, View.number(0, x.kind), sizes, strides, padding, *dilations)
    x = x.seen(np.squeeze, (rank, rank + 1))
    order = last[0], *last[2:], last[1]
    summed = (1, *range(rank, 2 * rank - 2)), range(1, rank)
    like = jax.ShapeDtypeStruct([out.shape[axis] for axis in order], out.dtype)
    return _dot(program, like, x, kernel, (summed, ((), ()))).seen(np.transpose, np.argsort(order))


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_elementwise, name) for name in FORMULAS | OF_FLOATS | OF_INTEGERS},
    **{f"reduce_{fold}": partial(_reduce, name) for fold, name in FOLDS.items()},
    **{f"reduce_window_{fold}": partial(_reduce_window, name) for fold, name in FOLDS.items()},
    **{f"cum{fold}": partial(_accumulate, name) for fold, name in FOLDS.items()},
    **{f"scatter-{name}": partial(_scatter, name) for name in ("add", "sub", "mul", "min", "max")},
    **dict.fromkeys(("bitcast_convert_type", "random_wrap", "random_unwrap"), _bitcast),
    **dict.fromkeys(("copy", "stop_gradient", "random_clone", "name"), lambda _, __, x, **___: x),
    **dict.fromkeys(("optimization_barrier", "device_put"), lambda _, __, *x, **___: x),
    "add_any": partial(_elementwise, "add"),
    "round": lambda p, out, x, rounding_method: mapped(
        p, out, ROUNDINGS[rounding_method].format, x
    ),
    "select_n": _select,
    "convert_element_type": _convert,
    "threefry2x32": _threefry,
    "reshape": _reshape,
    "squeeze": lambda p, out, x, **_: _reshape(p, out, x),
    "broadcast_in_dim": _broadcast,
    "transpose": lambda _, __, x, permutation: x.seen(np.transpose, permutation),
    "rev": lambda _, __, x, dimensions: x.seen(np.flip, dimensions) if dimensions else x,
    "slice": _slice,
    "split": lambda _, __, x, sizes, axis: _parts(x, sizes, axis),
    "unstack": lambda _, outs, x, axis: [x[*[slice(None)] * axis, i] for i in range(len(outs))],
    "concatenate": _concatenate,
    "stack": lambda p, out, *x, axis: _concatenate(
        p, out, *(y.seen(np.expand_dims, axis) for y in x), dimension=axis
    ),
    "pad": _pad,
    "iota": _iota,
    "empty": lambda p, out, **_: p.new(out.dtype, out.shape),
    "dynamic_slice": lambda p, out, x, *starts, **_: p.copy(_window(x, out.shape, starts)),
    "dynamic_update_slice": _update_slice,
    "gather": _gather,
    "scatter": partial(_scatter, ""),
    "argmax": partial(_best, ">"),
    "argmin": partial(_best, "<"),
    "sort": _sort,
    "dot_general": _dot,
    "conv_general_dilated": _convolve,
}
