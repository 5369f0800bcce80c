"""Trained policies in other programs' formats, one module a format."""

from pathlib import Path

ENDINGS = {
    "torch": (".pt", ".pth"),
    "onnx": (".onnx",),
    "safetensors": (".safetensors",),
    "html": (".html", ".htm"),
    "json": (".json",),
    "pickle": (".dat", ".gz", ".pkl", ".pickle"),
}


def format_of(path: Path) -> str | None:
    return next((kind for kind, endings in ENDINGS.items() if path.suffix.lower() in endings), None)
