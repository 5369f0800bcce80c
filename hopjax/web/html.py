"""One HTML file that holds an agent, its game, and the program that plays them."""

import gzip
import json
from base64 import b64encode
from html import escape
from importlib.resources import files
from string import Template

from hopjax.web import any_game, content
from pgx_like.errors import InputError
from pgx_like.opponent import without_opponent
from pgx_like.registry import entry_for
from train.export.json import describe, encode
from train.search.policy import Policy

FOLDER = files("hopjax.web")
MAX_BYTES = 25_000_000
COARSE = "Here its weights are rounded, to keep the page small."


class Page(str):
    """HTML text that notebooks show in a frame."""

    def __repr__(self) -> str:
        """A notebook stores this too."""
        return f"<a page of {len(self):,} characters>"

    def _repr_html_(self) -> str:
        size = 'style="width: 100%; height: 720px; border: 0"'
        return f'<iframe title="A game against the agent" {size} srcdoc="{escape(self)}"></iframe>'


def write(policy: Policy) -> bytes:
    return build(policy).encode()


def build(policy: Policy) -> Page:
    """Whatever came from a user's file is in the packed data, and the page sets it as text."""
    game, program, arrays = without_opponent(policy.game), {}, bytearray()
    if entry_for(game).tables:
        data = describe(policy) | {"page": content.describe(policy)}
    else:
        page, facts, translation = any_game.describe(policy)
        about = content.about(policy) + [COARSE] * translation.is_coarse
        data = {"page": page | {"about": about, "shortest": game.only_costs}, "translated": facts}
        program, arrays = {"program.js": translation.module.text()}, translation.module.program.data
    text = Template(_read("page.html")).substitute(
        title=escape(data["page"]["title"]),
        style=_read("page.css"),
        data=_packed(encode(data)),
        arrays=_packed(arrays),
        modules=json.dumps({"imports": _modules(program)}),
    )
    if program and len(text) > MAX_BYTES:
        raise InputError(
            f"this page would take {len(text) / 1e6:,.0f} MB, and the limit is "
            f"{MAX_BYTES // 10**6}. Train a smaller agent; for tables, with fewer `tuple_cells`"
        )
    return Page(text)


def _packed(data: bytes | bytearray) -> str:
    return b64encode(gzip.compress(data, 3, mtime=0)).decode()


def _modules(more: dict[str, str]) -> dict[str, str]:
    """An import map. A module in a data: address has no folder, so it names the others in full."""
    names = sorted(file.name for file in FOLDER.iterdir() if file.name.endswith(".js"))
    sources = {name: _read(name).replace('from "./', 'from "hopjax/') for name in names}
    return {
        f"hopjax/{name}": "data:text/javascript;base64," + b64encode(source.encode()).decode()
        for name, source in (sources | more).items()
    }


def _read(name: str) -> str:
    return FOLDER.joinpath(name).read_text("utf-8")
