"""Reading users' text, and writing files so that none is ever found half written."""

import csv
import io
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from pgx_like.errors import InputError

MAX_TEXT_BYTES = 10_000_000
FORMAT_ENDINGS = frozenset(
    f".{ending}"
    for endings in (
        "pt pth onnx safetensors dat gz pkl pickle tflite h5 keras pb mlmodel gguf npy npz",
        "svg svgz png jpg jpeg gif bmp tif tiff ico eps webp pdf mp4 html js json xlsx docx zip",
    )
    for ending in endings.split()
)
"""Those that promise a format. Any other, such as .bin or .txt, may hold anything."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The system does not say which file a failed write was for."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with naming(path):
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_local(path: Path) -> None:
    """`Path` would make a local folder `gs:` of gs://bucket. One letter is a drive of Windows."""
    if scheme := re.match(r"[a-z][a-z0-9+]+:(?=/)", path.as_posix(), re.IGNORECASE):
        raise InputError(
            f"{scheme[0]}//... is an address, and hopjax takes only files and folders; "
            "name a local or mounted one"
        )


def require_output(path: Path | None, content: str, endings: Collection[str] = ()) -> None:
    """Refuses, before the work, a file whose name promises something else than it would hold."""
    if path is not None:
        require_local(path)
        if path.suffix.lower() in FORMAT_ENDINGS.difference(endings):
            ending = next(iter(endings), ".txt")
            raise InputError(f"{path} would hold {content}; end its name in {ending}")


def require_new(path: Path | None, force: bool) -> None:
    """Refuses, before the work, a file that only `force` could replace."""
    if path and path.exists() and not force:
        raise InputError(f"{path} already exists; add --force, or name another")


def write_output(path: Path, data: bytes, force: bool) -> None:
    """Writes a file that the user named, and loses none of theirs unless forced."""
    require_replaceable(path, data, force)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)


def require_replaceable(path: Path, data: bytes, force: bool) -> None:
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path} is not a file; name a file to write")
        if not force and path.stat().st_size and path.read_bytes() != data:
            raise InputError(f"{path} already holds something else; add `force`, or name another")


def source_name(name: str) -> str:
    return "standard input" if name == "-" else name


def read_text(name: str) -> str:
    """A UTF-8 file, or standard input for `-`."""
    if name == "-":
        data = _read_once(sys.stdin.buffer)
    else:
        with Path(name).open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{name} is over {MAX_TEXT_BYTES // 10**6} MB; split it")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this is not UTF-8 text; save it as UTF-8") from None


@lru_cache(maxsize=1)
def _read_once(stream: BinaryIO) -> bytes:
    """A command may read its flags twice, and a pipe gives its bytes once."""
    return stream.read(MAX_TEXT_BYTES + 1)


def is_drawing(option: str) -> bool:
    """An option is a drawing, and not a file's name, if it has line ends."""
    return "\n" in option or "\r" in option


def text_of(option: str, what: str) -> tuple[str, str]:
    """A drawing, or the file that the option names; and what to call it."""
    return (option, what) if is_drawing(option) else (read_text(option), source_name(option))


def read_table(text: str, heading: str) -> dict[int, dict[str, str]]:
    """By their line numbers, the rows of a CSV or TSV text that has a column with this heading."""
    found = re.search(
        rf'(?im)(?:^|([\t,;])) *"?{heading}"? *(?:([\t,;])(?! *\d)|\r?$)', text[:1000]
    )
    if not found or not (separator := found[1] or found[2]):
        return {}
    top = len(text[: found.end()].splitlines())
    rows = csv.reader(text.splitlines()[top - 1 :], delimiter=separator, skipinitialspace=True)
    try:
        names = [name.strip().lower() for name in next(rows)]
        filled = (row for row in rows if "".join(row).strip() and not row[0].startswith(("#", "`")))
        numbered = ((top + rows.line_num - 1, row) for row in filled)
        return {number: dict(zip(names, row, strict=False)) for number, row in numbered}
    except csv.Error as error:
        raise InputError(f"line {top + rows.line_num - 1} of the table: {error}") from None


def to_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A name that a spreadsheet would run as a formula stays text."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@")):
        return "'" + value
    return f"{value:.6g}" if isinstance(value, float) else value
