"""From JAX functions to one JavaScript module: their jaxprs, operation by operation."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import source_info_util
from jax.interpreters.partial_eval import dce_jaxpr

from pgx_like.errors import InputError
from train.export.javascript.operations import HELPERS, OPERATIONS
from train.export.javascript.program import Program, Untranslatable, View
from train.export.javascript.rewrites import REWRITES

CALLS = "jit", "pjit", "closed_call", "core_call", "eval_jaxpr", "remat2", "checkpoint"
CALLS += "custom_jvp_call", "custom_vjp_call", "custom_vmap_call"  # type: ignore[assignment]
RUNNER = """
import { readFileSync as read } from "node:fs";
import { load } from "./program.mjs";
const functions = load(new Uint8Array(read("data")).buffer);
const lists = ([name, ...given]) => functions[name](...given).map((x) => Array.from(x, String));
process.stdout.write(JSON.stringify(JSON.parse(read("calls.json")).map(lists)));
"""


class Module:
    """It exports `load(data)`, which gives the functions by name. Each takes a flat list for each
    argument, and gives a list of typed arrays, which its next call overwrites."""

    def __init__(self) -> None:
        self.program, self._functions = Program(), list[str]()

    def add(self, name: str, function: Callable[..., Any], *arguments: Any) -> None:
        """An argument is an example; or a tree of the program's constants, which is no argument in
        JavaScript."""
        program, is_view = self.program, lambda x: isinstance(x, View)
        given = jax.tree.leaves(arguments, is_view)
        inputs = [x if is_view(x) else program.new(x.dtype, x.shape) for x in given]
        shapes = (jax.ShapeDtypeStruct(x.shape, x.kind) for x in inputs)
        shaped = jax.tree.unflatten(jax.tree.structure(arguments, is_view), shapes)
        with jax.default_matmul_precision("highest"), program.writing([]) as lines:
            outputs = [
                program.copy(x) for x in _call(program, jax.make_jaxpr(function)(*shaped), inputs)
            ]
        sets = (
            f"{x.array}.set(given[{i}]);" for i, x in enumerate(x for x in inputs if not x.is_fixed)
        )
        results = ",".join(x.array for x in outputs)
        self._functions.append(
            f"{name}(...given){{{''.join(sets)}{program.calls(lines)}return[{results}]}}"
        )

    def text(self) -> str:
        program = self.program
        setup, program.setup[:] = program.calls(program.setup), []
        program.declarations.append(setup)
        body = "\n".join(program.declarations)
        functions = ",".join(self._functions)
        return f"export function load(data){{{HELPERS}{body}\nreturn{{{functions}}}}}\n"

    def run(self, calls: Sequence[tuple[Any, ...]]) -> list[list[np.ndarray]] | None:
        """Each is a name and arguments. None, if Node.js is not installed."""
        if not (node := shutil.which("node")):
            return None
        lists = [[name, *((np.ravel(x) + 0).tolist() for x in given)] for name, *given in calls]
        files = {"program.mjs": self.text(), "run.mjs": RUNNER, "calls.json": json.dumps(lists)}
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text, "utf-8")
            Path(folder, "data").write_bytes(self.program.data)
            found = subprocess.check_output([node, "run.mjs"], cwd=folder)
        return [[np.array(x, float) for x in results] for results in json.loads(found)]


def _call(program: Program, function: Any, inputs: Sequence[View]) -> list[View]:
    jaxpr, constants = getattr(function, "jaxpr", function), getattr(function, "consts", ())
    known = dict(zip(jaxpr.constvars, map(program.constant, constants), strict=True))
    known |= zip(jaxpr.invars, inputs, strict=True)

    def read(x: Any) -> View:
        return program.constant(np.asarray(x.val, x.aval.dtype)) if hasattr(x, "val") else known[x]

    for step in _needed(jaxpr):
        try:
            results = _step(program, step, [read(x) for x in step.invars])
        except Untranslatable as error:
            if not (place := source_info_util.summarize(step.source_info)):
                raise  # it is deep in JAX, and the caller has the line
            raise InputError(f"a page cannot have {error}, which is used at {place}") from None
        known |= zip(step.outvars, results, strict=True)
    return [read(x) for x in jaxpr.outvars]


def _needed(jaxpr: Any) -> list[Any]:
    return dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars), instantiate=True)[0].eqns


def _step(program: Program, step: Any, inputs: list[View]) -> Sequence[View]:
    name, how = step.primitive.name, step.params
    if name in CALLS:
        inner = next(how[x] for x in ("jaxpr", "call_jaxpr", "call") if x in how)
        return _call(program, inner, inputs)
    if rewrite := step.primitive.to_lojax if name == "call_hi_primitive" else REWRITES.get(name):
        simpler = jax.make_jaxpr(partial(rewrite, **how))(*(x.aval for x in step.invars))
        return _call(program, simpler, inputs)
    if name.startswith("debug_"):
        return []
    if not (operation := (OPERATIONS | CONTROL).get(name)):
        raise Untranslatable(f"the operation {name}")
    outs, is_fixed = [x.aval for x in step.outvars], all(x.is_fixed for x in inputs)
    with program.writing(program.setup if is_fixed else program.lines):
        if not any(x.size for x in outs):
            results = [program.new(x.dtype, x.shape) for x in outs]
        elif step.primitive.multiple_results:
            results = operation(program, outs, *inputs, **how)
        else:
            results = [operation(program, outs[0], *inputs, **how)]
    return [replace(x, is_fixed=True) if is_fixed else x for x in results]


def _carry_on(program: Program, carry: Sequence[View], new: Sequence[View], where: View) -> None:
    """A new one may be a view of an old one, so such are copied first."""
    names = {x.array for x in carry}
    new = [program.copy(x) if x.array in names else x for x in new]

    def assign(is_on: View, old: View, x: View) -> str:
        return f"if({is_on}){program.assigning(old, x)}"

    program.lines += [program.over(assign, where, *pair) for pair in zip(carry, new, strict=True)]


def _cond(program: Program, outs: Any, index: View, *inputs: View, branches: Any, **_: Any) -> Any:
    results, cases = [program.new(x.dtype, x.shape) for x in outs], []
    for i, branch in enumerate(branches):
        with program.writing([]) as lines:
            for result, x in zip(results, _call(program, branch, inputs), strict=True):
                program.assign(result, x)
        cases.append(f"if({index}=={i}){{{program.calls(lines)}}}")
    program.lines.append("".join(cases))
    return results


def _while(program: Program, _: Any, *inputs: View, **how: Any) -> Any:
    """Under `vmap`, there is a condition for each board."""
    first, second = how["cond_nconsts"], how["cond_nconsts"] + how["body_nconsts"]
    carry = [program.copy(x) for x in inputs[second:]]
    with program.writing([]) as test:
        goes_on = program.copy(_call(program, how["cond_jaxpr"], [*inputs[:first], *carry])[0])
    with program.writing([]) as body:
        new = _call(program, how["body_jaxpr"], [*inputs[first:second], *carry])
        _carry_on(program, carry, new, goes_on)
    leave = f"if(!{goes_on.array}.includes(1))break;"
    program.lines.append(f"for(;;){{{program.calls(test)}{leave}{program.calls(body)}}}")
    return carry


def _scan(program: Program, outs: Any, *inputs: View, jaxpr: Any, length: int, **how: Any) -> Any:
    count = sum(x.ndim == y.ndim for x, y in zip(outs, jaxpr.out_avals, strict=True))  # carried
    first = sum(len(x.shape) == y.ndim for x, y in zip(inputs, jaxpr.in_avals, strict=True)) - count
    turn, carry = (
        program.declare("0", "let"),
        [program.copy(x) for x in inputs[first : first + count]],
    )
    stacks, way = [program.new(x.dtype, x.shape) for x in outs[count:]], -1 if how["reverse"] else 1
    with program.writing([]) as body:
        rows = (x[::way].row(turn) for x in inputs[first + count :])
        new = _call(program, jaxpr, [*inputs[:first], *carry, *rows])
        for stack, x in zip(stacks, new[count:], strict=True):
            program.assign(stack[::way].row(turn), x)
        _carry_on(program, carry, new[:count], View.number(1, "bool"))
    program.lines.append(f"for({turn}=0;{turn}<{length};{turn}++){{{program.calls(body)}}}")
    return carry + stacks


def _platform(_: Program, out: Any, platforms: Any, **__: Any) -> View:
    return View.number(
        next(i for i, x in enumerate(platforms) if x is None or "cpu" in x), out.dtype
    )


CONTROL: dict[str, Callable[..., Any]] = {
    "cond": _cond,
    "while": _while,
    "scan": _scan,
    "platform_index": _platform,
}
