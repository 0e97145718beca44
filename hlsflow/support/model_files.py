"""Tells a trained model's file from one of Python."""

from pathlib import Path


def is_model(file: str | Path) -> bool:
    return Path(file).suffix.lower() == ".onnx"
