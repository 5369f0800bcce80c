"""Libraries that only one feature needs."""

from importlib import import_module
from types import ModuleType

from pgx_like import shell
from pgx_like.errors import InputError


def need(module: str) -> ModuleType:
    """Its package's name is that of the extra too."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        extra = module.partition(".")[0]
        raise InputError(
            f"this needs the package {extra}; run: pip install {extra} "
            f"(or in hopjax's folder: {shell.install(extra)})"
        ) from None
