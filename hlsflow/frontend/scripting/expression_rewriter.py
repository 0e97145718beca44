"""Rewrites expressions into calls of the runtime, wherever Python would not ask a traced value what to do."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from copy import deepcopy
from functools import reduce
from typing import Any, NoReturn

from hlsflow.errors import DSLError, Location
from hlsflow.frontend.script_recognition import RUNTIME
from hlsflow.frontend.scripting.names import Names, own_nodes

_BINARY = {ast.Div: "truediv", ast.Mod: "modulo", ast.LShift: "lshift", ast.RShift: "rshift", ast.Pow: "power"}
_UNARY = {ast.USub: "neg", ast.Invert: "invert", ast.Not: "negation"}
_OVERLOADED_COMPARISONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_COMPARISONS = _OVERLOADED_COMPARISONS | {ast.Is: "is_", ast.IsNot: "is_not", ast.In: "contains", ast.NotIn: "lacks"}


def runtime(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load())


def runtime_call(name: str, *arguments: Any) -> ast.expr:
    """An argument that is no node is a constant."""
    return ast.Call(
        runtime(name), [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments], []
    )


def signature(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def thunk(body: ast.expr) -> ast.expr:
    return ast.Lambda(signature(), body)


class ReadRewriter(ast.NodeTransformer):
    """Leaves code to Python, but for its reads of the script's `variables`, which may be registers."""

    def __init__(self, file: str, variables: Names) -> None:
        self.file, self.variables = file, variables

    def visit(self, node: ast.AST) -> Any:
        """What replaces a node has its place, so that errors and generated comments show the user's line."""
        new = super().visit(node)
        for each in new if isinstance(new, list) else [new]:
            if each is not node and each is not None and not hasattr(each, "lineno"):
                located(each, node)
        return new

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_read = isinstance(node.ctx, ast.Load) and node.id in self.variables
        return runtime_call("read", node) if is_read else node

    def visit_MatchClass(self, node: ast.MatchClass) -> ast.AST:
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node

    def refuse(self, node: ast.expr | ast.stmt, cause: str, remedy: str) -> NoReturn:
        raise DSLError(cause, remedy, Location(self.file, node.lineno))


def located(new: Any, original: Any) -> Any:
    """`new`, at the start of `original`. Python blames a call that spans lines on its method's last one."""
    new.lineno = new.end_lineno = original.lineno
    new.col_offset = new.end_col_offset = original.col_offset
    return new


def _without_filter(items: ast.GeneratorExp | ast.ListComp, neutral: int) -> ast.expr:
    """A comprehension that gives `neutral` in place of each item that the last `if`s of `items` leave out."""
    copy = deepcopy(items)
    tests, copy.generators[-1].ifs = copy.generators[-1].ifs, []
    test = ast.BoolOp(ast.And(), tests) if len(tests) > 1 else tests[0]
    copy.elt = ast.fix_missing_locations(located(ast.IfExp(test, copy.elt, ast.Constant(neutral)), copy.elt))
    return copy


class ExpressionRewriter(ReadRewriter):
    def __init__(self, file: str, variables: Names, receiver: str | None) -> None:
        """`receiver` is the first parameter, which a bare `super()` means."""
        super().__init__(file, variables)
        self._receiver = receiver

    def condition(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth counts, so that the operands of `and` need no common type."""
        if not isinstance(node, ast.BoolOp):
            result: ast.expr = self.visit(node)
            return result
        tests = [located(runtime_call("truth", self.condition(value)), value) for value in node.values]
        return self._short_circuit(node, tests)

    def _short_circuit(self, node: ast.BoolOp, operands: Sequence[ast.expr]) -> ast.expr:
        name = "both" if isinstance(node.op, ast.And) else "either"
        return reduce(lambda rest, first: located(runtime_call(name, first, thunk(rest)), node), reversed(operands))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._short_circuit(node, [self.visit(value) for value in node.values])

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        arms = (thunk(self.visit(arm)) for arm in (node.body, node.orelse))
        return runtime_call("conditional", self.condition(node.test), *arms)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if type(node.op) not in _UNARY or isinstance(node.operand, ast.Constant):
            return self.generic_visit(node)
        operand = self.condition(node.operand) if isinstance(node.op, ast.Not) else self.visit(node.operand)
        return runtime_call(_UNARY[type(node.op)], operand)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return runtime_call(_BINARY[type(node.op)], node.left, node.right) if type(node.op) in _BINARY else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        names = [_COMPARISONS[type(operator)] for operator in node.ops]
        if len(names) > 1:
            pairs = zip(names, node.comparators, strict=True)
            return runtime_call(
                "chained", node.left, *(ast.Tuple([runtime(n), thunk(x)], ast.Load()) for n, x in pairs)
            )
        return (
            node
            if type(node.ops[0]) in _OVERLOADED_COMPARISONS
            else runtime_call(names[0], node.left, *node.comparators)
        )

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        return runtime_call("bind", node.target.id, self.visit(node.value))

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        for each in own_nodes([node.body]):
            if isinstance(each, ast.NamedExpr | ast.Yield | ast.YieldFrom):
                self.refuse(each, "a script's lambda cannot assign or yield", "Write it as a def.")
        return self.generic_visit(node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        self.generic_visit(node)
        node.value = located(runtime_call("known_now", node.value), node)
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        node.target, node.iter = self.visit(node.target), self.visit(node.iter)
        node.ifs = [located(runtime_call("static_filter", self.condition(test)), test) for test in node.ifs]
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            node.value, node.slice = self._writable(node.value), self.visit(node.slice)
            return node
        name = getattr(node.value, "id", None) or getattr(node.value, "attr", "table")
        return runtime_call("item", self.visit(node.value), self.visit(node.slice), name)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        node.value = self.visit(node.value) if isinstance(node.ctx, ast.Load) else self._writable(node.value)
        return node

    def _writable(self, node: ast.expr) -> ast.expr:
        """What a target selects a part of."""
        if isinstance(node, ast.Subscript):
            node.value, node.slice = self._writable(node.value), self.visit(node.slice)
            return node
        if isinstance(node, ast.Attribute):
            node.value = self._writable(node.value)
            return node
        result: ast.expr = located(runtime_call("writable", self.visit(node), getattr(node, "id", None)), node)
        return result

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name("super"), []) if self._receiver:
                node.args = [located(ast.Name(name, ast.Load()), node) for name in ("__class__", self._receiver)]
            case ast.Call(ast.Name("sum" | "any" | "all" as name), [ast.GeneratorExp() | ast.ListComp() as items], []):
                if items.generators[-1].ifs:
                    is_builtin = runtime_call("is_builtin", self.visit(deepcopy(node.func)), name)
                    unfiltered = self.visit(_without_filter(items, {"sum": 0, "any": False, "all": True}[name]))
                    return self._call(node, "callee", [ast.IfExp(is_builtin, unfiltered, self.visit(items))])
            case ast.Call(
                ast.Name("sum" | "any" | "all" | "min" | "max" as name), [ast.Subscript(_, ast.Slice()), *rest]
            ) if not rest or name == "sum":
                return self._call(node, "callee", [self.iterable(node.args[0]), *map(self.visit, rest)])
            case ast.Call(ast.Name("print")):
                return self._call(node, "callee", [self.message(argument) for argument in node.args])
        return self._call(node, "callee", [self.visit(argument) for argument in node.args])

    def _call(self, node: ast.Call, resolver: str, arguments: list[ast.expr]) -> ast.expr:
        function = located(runtime_call(resolver, self.visit(node.func)), node)
        return ast.copy_location(ast.Call(function, arguments, [self.visit(each) for each in node.keywords]), node)

    def iterable(self, node: ast.expr) -> ast.expr:
        """The header of a `for`, where `range`, `enumerate`, `zip`, `reversed` and slices describe a hardware loop."""
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            return ast.copy_location(runtime_call("sliced", self.visit(node.value), self.visit(node.slice)), node)
        if isinstance(node, ast.Call):
            is_adapter = getattr(node.func, "id", None) in ("enumerate", "zip", "reversed")
            return self._call(node, "header_callee", list(map(self.iterable if is_adapter else self.visit, node.args)))
        result: ast.expr = self.visit(node)
        return result

    def message(self, node: ast.expr) -> ast.expr:
        """An argument of `print` or the text of an `assert`, where an f-string may hold data."""
        if not isinstance(node, ast.JoinedStr):
            result: ast.expr = self.visit(node)
            return result
        parts = []
        for part in node.values:
            field = part if isinstance(part, ast.FormattedValue) else ast.FormattedValue(part, -1, None)
            specification = self.visit(field.format_spec) if field.format_spec else ast.Constant("")
            parts.append(
                ast.Tuple([self.visit(field.value), ast.Constant(field.conversion), specification], ast.Load())
            )
        return ast.copy_location(runtime_call("formatted", *parts), node)
