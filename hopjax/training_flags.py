"""A training command's flags, made from its config's fields.

This is argparse, where the other commands use tyro: it can group the help by topic, and it tells
which flags were typed, so that they can go over a preset, a file or an earlier run.
"""

import argparse
import inspect
from collections.abc import Sequence
from dataclasses import Field, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from hopjax.cluster import Cluster
from pgx_like.errors import InputError
from train.configs import recipes
from train.configs.grid import spell
from train.configs.values import as_declared, from_text, required

FIRST = "game", "minutes", "num_envs", "seed", "opponent"
"""The settings that open the help, with the command's own five flags."""
BY_METHOD = "game", "num_envs", "rounds_per_chunk", "score"
"""Those for which `hopjax train` has no one default."""
NAMES = {int: "N", float: "X", str: "TEXT"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See: {self.prog} --help")

    def _print_message(self, message: str, file: Any = None) -> None:
        print(message, end="", flush=True)  # argparse would hide a closed pipe


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def _format_action_invocation(self, action: argparse.Action) -> str:
        if isinstance(action, argparse.BooleanOptionalAction):
            return f"--[no-]{action.option_strings[0][2:]}"
        return super()._format_action_invocation(action)


def parse(kind: Any, argv: list[str]) -> dict[str, Any]:
    """Only the flags that are there."""
    argv = [_with_dashes(word) for word in argv]
    given = vars(_parser(kind, {}).parse_args(argv))
    if given.pop("help", False):
        config = kind(game=given.get("game", kind.game))
        preset = recipes.preset(kind, given["preset"], config.game) if "preset" in given else {}
        varying = {} if kind.learner else dict.fromkeys(BY_METHOD)
        _parser(kind, config.settings() | preset | varying).print_help()
        raise SystemExit(0)
    return given


def _parser(kind: Any, defaults: dict[str, Any]) -> _Parser:
    parser = _Parser(
        prog=f"hopjax {kind.command()}",
        usage="%(prog)s [FLAG ...]",
        description=inspect.cleandoc(kind.__doc__),
        epilog="Defaults are in brackets."
        + " Add --game or --preset to --help to see theirs." * bool(kind.learner),
        formatter_class=partial(_Formatter, max_help_position=28, width=100),
        argument_default=argparse.SUPPRESS,
        add_help=False,
        allow_abbrev=False,
    )
    settings = {f.name: f for f in fields(kind) if f.compare}
    settings |= {f.name: f for f in fields(Cluster) if "devices" in settings}
    main = parser.add_argument_group("Most used")
    for name in kind.hidden_flags:
        _add(main, settings.pop(name), defaults, is_hidden=True)
    for name in (name for name in FIRST if name in settings):
        _add(main, settings.pop(name), defaults)
    add = main.add_argument
    if kind.learner:
        presets = get_args(recipes.Preset)
        add("--preset", choices=presets, metavar="NAME", help="fast, reference or general. [fast]")
    add(
        "--config",
        type=Path,
        metavar="FILE",
        help="Settings in TOML, or a run's config.json. Flags override them.",
    )
    add("--run-dir", type=Path, metavar="FOLDER", help="The run's folder. [a new one under logs]")
    add(
        "--resume",
        action="store_true",
        help="Continue the run in --run-dir, with its own settings.",
    )
    add("--json", action="store_true", help="Print the result as JSON.")
    add("-h", "--help", action="store_true", help=argparse.SUPPRESS)
    topics = dict.fromkeys(f.metadata.get("topic", "Other") for f in settings.values())
    groups = {topic: parser.add_argument_group(topic) for topic in topics}
    for f in settings.values():
        _add(groups[f.metadata.get("topic", "Other")], f, defaults)
    return parser


def _add(group: Any, f: Field[Any], defaults: dict[str, Any], is_hidden: bool = False) -> None:
    default, hint = defaults.get(f.name, f.default), required(f.type)
    shown = " ".join(map(spell, default)) if isinstance(default, tuple) else spell(default)
    text = f.metadata.get("help", "") + f" [{shown}]" * (default not in (None, ()))
    text = argparse.SUPPRESS if is_hidden else text.replace("%", "%%")
    flag = partial(group.add_argument, "--" + f.name.replace("_", "-"), help=text)
    if hint is bool:
        flag(action=argparse.BooleanOptionalAction)
        return
    is_list = get_origin(hint) is tuple
    item = get_args(hint)[0] if is_list else hint
    metavar = "|".join(get_args(item)) if get_origin(item) is Literal else NAMES[item]
    metavar = metavar if len(metavar) < 30 else "NAME"
    flag(action=_Typed, const=f.type, nargs="*" if is_list else None, metavar=metavar)


class _Typed(argparse.Action):
    """Its `const` is the setting's type."""

    def __call__(self, parser: Any, namespace: Any, words: Any, option: str | None = None) -> None:
        try:
            setattr(namespace, self.dest, as_declared(_read(words, self.const), self.const))
        except TypeError as wanted:
            parser.error(f"{option} needs {wanted}, not {words!r:.40}")


def _read(words: str | Sequence[str], hint: Any) -> Any:
    if isinstance(words, str):
        return from_text(words, hint)
    item = get_args(required(hint))[0]
    if [word.lower() for word in words] == ["none"]:
        return from_text("none", hint)
    return [from_text(word, item) for word in words]


def _with_dashes(word: str) -> str:
    """--num_envs is --num-envs."""
    name, equals, value = word.partition("=")
    return name.replace("_", "-") + equals + value if word.startswith("--") else word
