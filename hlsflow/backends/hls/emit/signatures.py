"""Finds the user's types for scalars that cross a function's boundary, where the tree has only their raw bits."""

from __future__ import annotations

from dataclasses import replace

from hlsflow.backends.hls.cpp_types import CppType
from hlsflow.backends.hls.emit.context import FileContext, Signature
from hlsflow.backends.hls.expressions.binary_points import BinaryPoints
from hlsflow.ir.statements import Call, Function, Get, If, Load, Return, walk
from hlsflow.ir.values import Value, Variable
from hlsflow.types import FixedType, Struct


def binary_points(function: Function, file: FileContext) -> BinaryPoints:
    """With that of each variable which a parameter or a statement defines. The callees have their signatures."""
    points = BinaryPoints()
    for parameter, cpp_type in _parameter_types(function, file).items():
        points.define(parameter, cpp_type.fracs)
    statements = list(walk(function.body))
    for statement in statements:
        if isinstance(statement, Load | Get):
            points.define(statement.result, CppType.declared(statement.storage_operands[0].dtype).fracs)
        elif isinstance(statement, Call):
            for result, cpp_type in zip(statement.results, file.signatures[statement.function].results, strict=True):
                points.define(result, cpp_type.fracs)
        elif isinstance(statement, If):
            for merge in statement.merges:
                points.define_choice(merge.result, merge.then, merge.otherwise)
    return points


def signature_of(function: Function, points: BinaryPoints, file: FileContext) -> Signature:
    returns = [statement.values for statement in walk(function.body) if isinstance(statement, Return)]
    results, names = [], []
    for position, dtype in enumerate(function.result_types):
        returned = [values[position] for values in returns]
        results.append(replace(CppType.of(dtype), fracs=points.common(returned)))
        names.append(_name(returned) or f"result{position}")
    return Signature(_parameter_types(function, file), tuple(results), tuple(names))


def _parameter_types(function: Function, file: FileContext) -> dict[Variable, CppType]:
    types = {}
    for parameter in function.parameters:
        if isinstance(parameter, Variable):
            types[parameter] = raw = CppType.of(parameter.type)
            # A task's arguments must not need converting, or its region would not be canonical.
            # A black box takes no struct.
            if parameter.user_variable and function not in file.tasks and not function.extern:
                dtype = parameter.user_variable.dtype
                if isinstance(dtype, FixedType | Struct) and CppType.of(dtype) == raw:
                    types[parameter] = file.structs.of(dtype)
    return types


def _name(values: list[Value]) -> str | None:
    return next((value.user_variable.name for value in values if value.user_variable), None)
