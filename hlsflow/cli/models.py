"""A `.onnx` file as a design: the function that stands for it, and the flags that are that function's parameters."""

from __future__ import annotations

import inspect
import linecache
import zipfile
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from typer import Option

from hlsflow.cli.output import UsageError, reporting
from hlsflow.errors import APIError
from hlsflow.schedule import Schedule
from hlsflow.support.model_files import is_model

# Traced from here, every statement has the model's file as its place, in messages, comments and the report.
_DESIGN = """\
def design(*, input_dtype=None, bits=None, calibration=None, batch=1):
    return from_onnx(input_dtype=input_dtype, bits=bits, calibration=calibration, batch=batch)
"""
_Flag = partial(Option, rich_help_panel="For a model, FILE.onnx")
_FLAGS = {
    "input_dtype": Annotated[
        str | None, _Flag(metavar="TYPE", help="The type of its float inputs, such as fixed16_10.")
    ],
    "bits": Annotated[int | None, _Flag(metavar="N", help="Quantise it to so many bits.")],
    "calibration": Annotated[
        str | None, _Flag(metavar="FILE", help="Typical inputs for --bits: .npy, or .npz by name.")
    ],
    "batch": Annotated[int | None, _Flag(metavar="N", help="The first extent of its inputs.", show_default="1")],
}


def model_module(name: str, path: Path) -> ModuleType:
    """What a design file would be that only imports the model."""
    module = ModuleType(name)
    vars(module)["from_onnx"] = partial(_imported, path)
    linecache.cache[str(path)] = len(_DESIGN), None, _DESIGN.splitlines(keepends=True), str(path)
    exec(compile(_DESIGN, str(path), "exec"), vars(module))
    return module


def with_model_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command that takes a design the flags for a model. Each is short for a `--param`."""
    signature = inspect.signature(command, eval_str=True)
    if "design" not in signature.parameters:
        return command

    @wraps(command)
    def extended(**arguments: Any) -> None:
        given = {name: value for name in _FLAGS if (value := arguments.pop(name)) is not None}
        if given and not is_model(arguments["design"]):
            with reporting(arguments["as_json"]):
                flag = f"--{next(iter(given)).replace('_', '-')}"
                raise UsageError(f"{flag} is for a .onnx file", "Give a function's parameters as --param NAME=VALUE.")
        arguments["parameters"] = [*(arguments["parameters"] or ()), *(f"{n}={value!r}" for n, value in given.items())]
        command(**arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in _FLAGS.items()]
    vars(extended)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *flags])
    extended.__annotations__ = {}
    return extended


def _imported(path: Path, calibration: object, **options: Any) -> Schedule:
    from hlsflow.nn.importing import from_onnx

    return from_onnx(path, calibration=None if calibration is None else _samples(Path(str(calibration))), **options)


def _samples(path: Path) -> Any:
    try:
        found = np.load(path.expanduser())
        arrays = {"": found} if isinstance(found, np.ndarray) else dict(found)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "it is no NumPy file of numbers"
        raise APIError(f"cannot read {path}: {cause}", "Save the samples along the first axis, with np.save.") from None
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays
