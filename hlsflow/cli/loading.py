"""Runs a design file, and gets its schedule."""

from __future__ import annotations

import ast
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any

from hlsflow.cli.models import model_module
from hlsflow.cli.options import assignments
from hlsflow.cli.output import UsageError
from hlsflow.errors import APIError, HCLError, Location
from hlsflow.schedule import Schedule
from hlsflow.support.model_files import is_model

# Any name but `__main__`, so that the file's own main program does not start.
_MODULE_NAME = "__hlsflow_design__"
_RANGE = re.compile(r"(-?\d+)\.\.(-?\d+)")
_TOKEN = re.compile(r"""(?<!\w)"[^"]*"|(?<!\w)'[^']*'|.""", re.DOTALL)


def load_schedule(design: str, parameter_texts: Sequence[str] | None = None, script: Path | None = None) -> Schedule:
    """What the function that `FILE.py[:FUNCTION]` names returns, given each `NAME=VALUE`, after the `script`."""
    parameters = parameter_values(parameter_texts)
    path, name = _split(design)
    module = _executed(path)
    function = _function(module, path, name, parameters)
    with _running(module, path):
        schedule = function(**parameters)
    if not isinstance(schedule, Schedule):
        returned = "nothing" if schedule is None else f"a value of type {type(schedule).__name__}"
        raise UsageError(f"{path}: {name} returns {returned}", "Let it return hcl.create_schedule(inputs, kernel).")
    if script:
        source = _script_text(script)
        with _running(module, script):
            _apply(source, str(script), function, schedule)
    return schedule


def load_design(design: str, parameters: Mapping[str, object], script: Path | None = None) -> Callable[..., Any]:
    """The function that `FILE.py[:FUNCTION]` names, if it takes parameters of these names, followed by the `script`."""
    path, name = _split(design)
    function = _function(_executed(path), path, name, parameters)
    if not script:
        return function
    source = _script_text(script)

    @wraps(function)
    def scripted(**given: object) -> object:
        if isinstance(schedule := function(**given), Schedule):
            _apply(source, str(script), function, schedule)
        return schedule

    return scripted


def design_role(design: str, script: Path | None = None) -> dict[str, Path]:
    """The design's files, as `check_distinct` takes them."""
    return {"the design": _split(design)[0]} | ({"its schedule": script} if script else {})


def _script_text(script: Path) -> bytes:
    if not script.is_file():
        cause = "is not a file" if script.exists() else "does not exist"
        raise UsageError(f"{script} {cause}", "Save a script with: hlsflow autoschedule DESIGN --output FILE.py")
    return script.read_bytes()


def _apply(source: bytes, file: str, function: Callable[..., object], schedule: Schedule) -> None:
    """The script's `kernel` is the traced function, if the design's file has that at its top level."""
    from hlsflow.flow.autoscheduling import apply_script

    apply_script(schedule, source, file, getattr(function, "__globals__", {}).get(schedule.program.top.name))


def parameter_values(texts: Sequence[str] | None) -> dict[str, object]:
    return {name: _literal(text) for name, text in assignments("--param", "NAME=VALUE", texts).items()}


def swept_values(texts: Sequence[str]) -> dict[str, list[object]]:
    """The values of each `NAME=A,B,...`, where an item is as for `--param`, or a range of integers `FIRST..LAST`."""
    from hlsflow.flow.exploring.grid import MAX_POINTS

    swept: dict[str, list[object]] = {}
    for name, text in assignments("--sweep", "NAME=VALUE,VALUE,...", texts).items():
        values = swept[name] = []
        for item in _items(text):
            ends = _RANGE.fullmatch(item)
            found = range(int(ends[1]), int(ends[2]) + 1)[: MAX_POINTS + 1] if ends else [_literal(item)]
            if not item or not found:
                cause = f"{item} is an empty range" if item else "a value is empty"
                raise UsageError(f"cannot read --sweep {name}={text}: {cause}", "Write values such as 1,2,4 or 1..8.")
            values.extend(found)
    return swept


def _items(text: str) -> list[str]:
    """Splits at the commas that are outside brackets and quotes."""
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def _split(design: str) -> tuple[Path, str]:
    file, colon, name = design.rpartition(":")
    path, name = (Path(file), name) if colon and name.isidentifier() else (Path(design), "design")
    if not path.is_file() or not (path.suffix == ".py" or is_model(path)):
        cause = "is not a Python file or an ONNX model" if path.exists() else "does not exist"
        raise UsageError(f"{path} {cause}", "Name a design as FILE.py or FILE.py:FUNCTION, or a model as FILE.onnx.")
    return path, name


def _executed(path: Path) -> ModuleType:
    if is_model(path):
        return model_module(_MODULE_NAME, path)
    # It can import its neighbours, as a script can, but a select.py among them must not hide the standard library's.
    installed = (n for n, folder in enumerate(sys.path) if folder.endswith(("site-packages", "dist-packages")))
    sys.path.insert(next(installed, len(sys.path)), str(path.resolve().parent))
    module, source = ModuleType(_MODULE_NAME), path.read_bytes()
    module.__file__ = str(path)
    with _running(module, path):
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    return module


def _function(module: ModuleType, path: Path, name: str, parameters: Mapping[str, object]) -> Callable[..., object]:
    names = vars(module)
    function: object = names.get(name)
    if not callable(function):
        own = [key for key, value in names.items() if inspect.isfunction(value) and value.__module__ == _MODULE_NAME]
        others = f", or name one of {', '.join(own)} as {path}:FUNCTION" if own else ""
        raise UsageError(f"{path} has no function called {name}", f"Define it to return a schedule{others}.")
    try:
        inspect.signature(function).bind(**parameters)
    except TypeError as error:
        remedy = f"It is {name}{inspect.signature(function)}. Give its parameters as --param NAME=VALUE."
        raise UsageError(f"{path}: cannot call {name}: {error}", remedy) from None
    return function


def _literal(text: str) -> object:
    """A Python literal if the text is one, and otherwise the text."""
    if text.lower() in ("true", "false"):  # As text, "false" would be true.
        return text.lower() == "true"
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


@contextmanager
def _running(module: ModuleType, path: Path) -> Iterator[None]:
    """Turns a failure of the user's own Python into an error at the deepest line of theirs."""
    # Dataclasses and pickle look the module up. It does not stay, or a sweep would send its functions only by name.
    sys.modules[_MODULE_NAME] = module
    try:
        yield
    except HCLError:
        raise
    except SyntaxError as error:
        place = Location(error.filename or str(path), error.lineno or 1)
        raise APIError(f"{type(error).__name__}: {error.msg}", location=place) from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_beside(frame.filename, path)]
        place = Location(frames[-1].filename, frames[-1].lineno or 1) if frames else Location(str(path), 1)
        if isinstance(error, SystemExit):
            remedy = 'Put its main program under `if __name__ == "__main__":`.'
            raise APIError("the design file ended the process", remedy, place) from None
        raise APIError(f"{type(error).__name__}: {error}", location=place) from None
    finally:
        del sys.modules[_MODULE_NAME]


def _is_beside(file: str, design: Path) -> bool:
    """Whether `file` is in or below the design's folder, and in no library that is installed there."""
    path = Path(file).resolve()
    is_library = "site-packages" in path.parts or path.is_relative_to(Path(__file__).resolve().parents[1])
    return path.suffix == ".py" and path.is_relative_to(design.resolve().parent) and not is_library
