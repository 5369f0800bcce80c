"""The text of a program, and the arrays that it works on.

Each result has a typed array of its own, made once. Slices, transposes and broadcasts are only
other views of one, as in NumPy, which works their strides out. Whatever depends on no argument is
computed once, as the program loads.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Self

import jax
import numpy as np
from numpy.lib.stride_tricks import as_strided

ARRAYS = {"bool": "Uint8Array", "float32": "Float32Array", "key<fry>": "BigUint64Array"} | {
    f"{kind}{bits}": f"{kind.title()}{bits}Array"
    for kind in ("int", "uint")
    for bits in (8, 16, 32)
}
FUNCTION_LETTERS = 3000
"""A longer function is split, as a browser optimises only short ones."""


class Untranslatable(Exception):
    """It holds the name of an operation, or of a type."""


@dataclass(frozen=True, eq=False)
class View:
    """With no axes, its `str` is its element."""

    array: str
    """A variable; or a number, which every element is."""
    kind: str
    layout: np.ndarray
    """Of bytes that are never read. Its strides count elements."""
    origin: int
    shift: str = ""
    """A part of its offset that is known only as the program runs."""
    is_fixed: bool = False

    @classmethod
    def whole(cls, array: str, kind: Any, shape: tuple[int, ...], is_fixed: bool = False) -> Self:
        if str(kind) not in ARRAYS:
            raise Untranslatable(f"arrays of {kind}")
        layout = np.empty(shape, np.uint8)
        return cls(array, str(kind), layout, layout.ctypes.data, "", is_fixed)

    @classmethod
    def number(cls, value: Any, kind: Any) -> Self:
        text = repr(np.asarray(value, kind).item() + 0).replace("inf", "Infinity")
        return cls.whole(f"({text.replace('nan', 'NaN')})", kind, (), True)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape

    @property
    def is_float(self) -> bool:
        return self.kind == "float32"

    def seen(self, change: Callable[..., np.ndarray], *arguments: Any, **named: Any) -> Self:
        """By a NumPy function that makes no copy."""
        return replace(self, layout=change(self.layout, *arguments, **named))

    def __getitem__(self, index: Any) -> Self:
        return self.seen(lambda x: x[*(index if isinstance(index, tuple) else [index]), ...])

    def spread(self, shape: tuple[int, ...]) -> Self:
        return self.seen(np.broadcast_to, shape)

    def strided(self, shape: Any, strides: Any) -> Self:
        return self.seen(as_strided, tuple(shape), tuple(strides))

    def moved(self, offset: str) -> Self:
        return replace(self, shift=f"{self.shift}+{offset}", is_fixed=False)

    def row(self, index: str) -> Self:
        rest = self.strided(self.shape[1:], self.layout.strides[1:])
        return rest.moved(f"{index}*{self.layout.strides[0]}")

    def __str__(self) -> str:
        if self.array.startswith("("):
            return self.array
        return f"{self.array}[{self.layout.ctypes.data - self.origin}{self.shift}]"


class Program:
    def __init__(self) -> None:
        self.declarations, self.setup, self.data = list[str](), list[str](), bytearray()
        self.lines = self.setup
        self._names, self._depth = count(), 0
        self._constants: dict[Any, View] = {}

    def declare(self, value: str, word: str = "const") -> str:
        name = f"v{next(self._names)}"
        self.declarations.append(f"{word} {name}={value};")
        return name

    def new(self, kind: Any, shape: tuple[int, ...]) -> View:
        made = f"new {ARRAYS.get(str(kind))}({math.prod(shape)})"
        return View.whole(self.declare(made), kind, shape)

    def constant(self, value: Any, book: np.ndarray | None = None) -> View:
        """With a `book`, the value is indices into that."""
        kind = value.dtype if hasattr(value, "dtype") else np.asarray(value).dtype
        is_key = jax.dtypes.issubdtype(kind, jax.dtypes.prng_key)
        kind = kind if is_key else jax.dtypes.canonicalize_dtype(kind)
        array = np.asarray(jax.random.key_data(value)) if is_key else np.asarray(value, kind)
        if not array.ndim and str(kind) in ARRAYS:
            return View.number(array, kind)
        data = array.tobytes()
        if (known := (data, str(kind), shape := np.shape(value))) not in self._constants:
            self.data += bytes(-len(self.data) % 8)
            made = f"new {ARRAYS.get(str(kind))}(data,{len(self.data)},{math.prod(shape)})"
            self.data += data
            if book is not None:
                made, kind = f"expand({made},{self.constant(book).array})", book.dtype
            self._constants[known] = View.whole(self.declare(made), kind, shape, True)
        return self._constants[known]

    def over(self, body: Callable[..., str], *views: View, axes: int | None = None) -> str:
        """Loops over the first axes, or all, which the views share. `body` gets what is left."""
        axes = len(views[0].shape) if axes is None else axes
        loops: list[tuple[int, list[int]]] = []
        for axis, size in enumerate(views[0].shape[:axes]):
            strides = [view.layout.strides[axis] for view in views]
            if loops and loops[-1][1] == [size * x for x in strides]:  # the two are one
                loops[-1] = loops[-1][0] * size, strides
            elif size != 1:
                loops.append((size, strides))
        text, rests = "", [x.strided(x.shape[axes:], x.layout.strides[axes:]) for x in views]
        for i, (size, strides) in enumerate(loops, start=self._depth):
            text += f"for(let i{i}=0;i{i}<{size};i{i}++)"
            steps = (f"i{i}" + f"*{x}" * (x != 1) if x else "" for x in strides)
            rests = [x.moved(step) if step else x for x, step in zip(rests, steps, strict=True)]
        self._depth += len(loops)
        text += f"{{{body(*rests)}}}"
        self._depth -= len(loops)
        return text

    def assigning(self, target: View, source: View) -> str:
        return self.over("{}={};".format, target, source.spread(target.shape))

    def assign(self, target: View, source: View) -> View:
        self.lines.append(self.assigning(target, source))
        return target

    def copy(self, source: View, shape: tuple[int, ...] | None = None) -> View:
        return self.assign(self.new(source.kind, source.shape if shape is None else shape), source)

    @contextmanager
    def writing(self, lines: list[str]) -> Iterator[list[str]]:
        before, self.lines = self.lines, lines
        try:
            yield lines
        finally:
            self.lines = before

    def calls(self, lines: list[str]) -> str:
        """Of new functions that hold these lines."""
        groups = [""]
        for line in lines:
            groups += [""] * (len(groups[-1]) > FUNCTION_LETTERS)
            groups[-1] += line
        return "".join(self.declare(f"()=>{{{group}}}") + "();" for group in groups)
