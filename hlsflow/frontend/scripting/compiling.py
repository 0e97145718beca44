"""Makes a function of the rewritten tree, with the original's globals, cells, defaults, names and lines."""

from __future__ import annotations

import ast
import importlib
import inspect
from functools import update_wrapper
from itertools import takewhile
from types import CellType, CodeType, FunctionType
from typing import Any

from hlsflow.errors import DSLError, Location, user_frame
from hlsflow.frontend.script_recognition import RESULT_NAMES, RUNTIME
from hlsflow.frontend.scripting.expression_rewriter import located, signature
from hlsflow.frontend.scripting.names import parameters_of, read_in
from hlsflow.frontend.scripting.sources import definition_tree, future_flags, nested_code
from hlsflow.frontend.scripting.statement_rewriter import SUITE_PREFIX, annotation_of, rewrite_function
from hlsflow.support.recursion import deep_recursion
from hlsflow.types import DType

_SCRIPT = "__script__"
_SUSPENDING = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _returned_names(tree: ast.FunctionDef) -> dict[int, str]:
    value = tree.body[-1].value if isinstance(tree.body[-1], ast.Return) else None
    items = value.elts if isinstance(value, ast.Tuple | ast.List) else [value]
    names, taken = {}, {parameter.arg for parameter in parameters_of(tree)}
    for position, item in enumerate(takewhile(lambda item: not isinstance(item, ast.Starred), items)):
        if isinstance(item, ast.Name) and item.id not in taken:
            names[position] = item.id
            taken.add(item.id)
    return names


@deep_recursion()
def rewritten(function: FunctionType) -> FunctionType:
    original = function.__code__
    if original.co_flags & _SUSPENDING:
        raise DSLError(
            f"{function.__name__} yields or awaits, and hardware cannot suspend a function",
            "Send the values through an hcl.stream, or write them to a tensor.",
            Location(original.co_filename, original.co_firstlineno),
        )
    tree, owner = definition_tree(function)
    result_names = _returned_names(tree)
    cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
    cells = _annotation_cells(function, tree) | cells
    cells[RUNTIME] = CellType(importlib.import_module("hlsflow.frontend.scripting.runtime"))
    code = _compiled(tree, owner, original, tuple(cells))
    closure = tuple(cells[name] for name in code.co_freevars)
    script = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    script.__kwdefaults__ = function.__kwdefaults__
    update_wrapper(script, function)
    setattr(script, RESULT_NAMES, result_names)
    return script


def _annotation_cells(function: FunctionType, tree: ast.FunctionDef) -> dict[str, CellType]:
    """A script evaluates its annotations in each call, and Python does not keep the variables that only those name.

    One that Python has already evaluated is replaced in `tree`.
    """
    values: dict[str, Any] = {}
    holders = [(each, "annotation", each.arg) for each in parameters_of(tree)] + [(tree, "returns", "return")]
    for holder, field, name in holders:
        if (node := getattr(holder, field)) and not isinstance(value := _annotation(function, name), str):
            values[f"__type_of_{name}__"] = value if isinstance(value, DType) else None
            setattr(holder, field, ast.copy_location(ast.Name(f"__type_of_{name}__", ast.Load()), node))
    frame = user_frame()
    if function.__code__ in frame.f_code.co_consts and frame.f_locals is not frame.f_globals:
        nodes = (getattr(each, field, None) for each in ast.walk(tree) for field in ("annotation", "returns"))
        named = {name for node in nodes if node for name in read_in(annotation_of(node))}
        values |= {name: frame.f_locals[name] for name in sorted(named) if name in frame.f_locals}
    return {name: CellType(value) for name, value in values.items()}


def _annotation(function: FunctionType, name: str) -> object:
    try:
        return function.__annotations__.get(name)
    except NameError:  # From Python 3.14 they are evaluated only now.
        return name


def _compiled(tree: ast.FunctionDef, owner: str | None, original: CodeType, free: tuple[str, ...]) -> CodeType:
    """Compile `tree` in a function that binds its `free` names, and in a class that mangles names as its own did."""
    tree.lineno = original.co_firstlineno
    rewrite_function(tree, original.co_filename, frozenset(original.co_freevars) - {"__class__"})
    for parameter in parameters_of(tree):
        parameter.annotation = None
    tree.name, tree.decorator_list, tree.returns, tree.type_params = _SCRIPT, [], None, []  # type: ignore[attr-defined]
    tree.args.defaults, tree.args.kw_defaults = [], [None] * len(tree.args.kwonlyargs)
    outermost = located(ast.FunctionDef("factory", signature(*free), [tree], [], None), tree)
    if owner:
        outermost = located(ast.ClassDef(owner, [], [], [outermost], []), tree)
    module = ast.fix_missing_locations(ast.Module([outermost], []))
    compiled = compile(module, original.co_filename, "exec", future_flags(original), dont_inherit=True)
    code = next(each for each in nested_code(compiled) if each.co_name == _SCRIPT)
    return _renamed(code, original.co_name, original.co_qualname)


def _renamed(code: CodeType, name: str, qualified: str) -> CodeType:
    """A suite has the name of its function, which is what a traceback should show."""

    def renamed(inner: CodeType) -> CodeType:
        if inner.co_name.startswith(SUITE_PREFIX):
            return _renamed(inner, name, qualified)
        return _renamed(inner, inner.co_name, f"{qualified}.<locals>.{inner.co_name}")

    constants = tuple(renamed(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_name=name, co_qualname=qualified, co_consts=constants)
