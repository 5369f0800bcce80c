"""Reading a pickled dict from text to numbers. Nothing is unpickled, so no file can run code."""

import gzip
import pickletools
import re
import struct
import zlib
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from pgx_like.errors import InputError

MAX_BYTES = 300_000_000
"""Unpacked: about nine million entries."""

# Opcodes of every protocol, as `pickletools` lists them.
_FILLER = rb"(?:[\x94(su]|q.|r....|p\d+\n|\x95.{8})*+"  # memos, marks, SETITEMS and frames
_OPENING = rb"(?:\x80.)?%b[}d]" % _FILLER
_KEY = rb"(?:\x8c\x%02x|X\x%02x\0\0\0|V)([ -~]{%d})\n?"
_LONG = b"|".join(rb"\x8a\x%02x.{%d}" % (size, size) for size in range(17))
_NUMBER = rb"G.{8}|K.|M..|J....|[FIL][^\n]{1,400}\n|" + _LONG


class KeyLengthError(Exception):
    pass


def read_dict(path: Path, key_length: int) -> tuple[np.ndarray, np.ndarray]:
    """The keys as uint8[entries, key_length], and the values. The file may be gzipped."""
    try:
        with path.open("rb") as file:
            is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if is_gzipped else file).read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_BYTES // 10**6} MB, which is the limit")
        entry = _FILLER + _KEY % (3 * (key_length,)) + _FILLER + b"(%b)" % _NUMBER
        opening = re.match(b"(?s)" + _OPENING, data)
        # A list of threes: an entry's key and number, or else all the rest of the file.
        found = re.compile(b"(?s)%b|(.+)" % entry).findall(data, opening.end() if opening else 0)
        _require_end(path, found.pop()[2] if found else b"", key_length)
        if not found or not opening:
            raise InputError(f"{path} holds no table: a dict from boards, as text, to numbers")
        as_float = cache(lambda n: struct.pack(">cd", b"G", next(pickletools.genops(n))[1]))
        floats = b"".join([n if n.startswith(b"G") else as_float(n) for _, n, _ in found])
    except InputError:
        raise
    except (ValueError, struct.error, EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path} is damaged, or is not a pickled table") from None
    keys = np.frombuffer(b"".join([key for key, _, _ in found]), np.uint8)
    return keys.reshape(-1, key_length), np.frombuffer(floats, "S1,>f8")["f1"]


def _require_end(path: Path, rest: bytes, key_length: int) -> None:
    """Where the entries stop, the pickle must too. If it does not, its next opcodes say why."""
    if re.match(rb"(?s)%b\." % _FILLER, rest):
        return
    opcodes = [(opcode.name, item) for opcode, item, _ in islice(pickletools.genops(rest), 20)]
    for name, _ in opcodes:
        if not re.search("UNICODE|FLOAT|INT|LONG|PUT|PROTO|FRAME|MARK|MEMO|SETITEM|STOP", name):
            raise InputError(
                f"{path} holds more than a dict from text to plain numbers (pickle's {name}), "
                "and is not opened"
            )
    for _, item in opcodes:
        if isinstance(item, str) and len(item) != key_length:
            raise KeyLengthError(repr(item[:60]))
    raise ValueError("keys and numbers do not take turns")
