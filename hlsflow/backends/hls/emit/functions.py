"""Prints one function: its signature and its statements."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import assert_never

from hlsflow.analysis.effects import function_effects
from hlsflow.backends.hls.cpp_types import BOOL, INT, CppType
from hlsflow.backends.hls.emit.context import FileContext, tables_of
from hlsflow.backends.hls.emit.initialisers import initialised
from hlsflow.backends.hls.emit.naming import Naming
from hlsflow.backends.hls.emit.narrowing import demand_and_widths
from hlsflow.backends.hls.emit.prints import message, print_call
from hlsflow.backends.hls.emit.signatures import binary_points, signature_of
from hlsflow.backends.hls.emit.storage import extents
from hlsflow.backends.hls.emit.streams import get_expression, poll_expression, put_statement, task_calls
from hlsflow.backends.hls.emit.temporaries import ProgramPoint, plan_body
from hlsflow.backends.hls.expressions.literals import string_literal
from hlsflow.backends.hls.expressions.tree import EXACT, Expression, binary, cast, compound_assignment, named, unpacked
from hlsflow.backends.hls.expressions.values import ValuePrinter
from hlsflow.backends.hls.identifiers import Scopes
from hlsflow.backends.hls.idioms import Idiom, is_idiom
from hlsflow.backends.hls.passes.dataflow_regions import is_region, region_bodies
from hlsflow.backends.hls.passes.scalar_locals import first_stores
from hlsflow.backends.hls.pragmas.interfaces import interface_pragmas
from hlsflow.backends.hls.pragmas.loops import LoopPragmas
from hlsflow.backends.hls.pragmas.operators import OperatorPragmas
from hlsflow.backends.hls.syntax import (
    Block,
    FunctionDefinition,
    IfChain,
    LabelledLoop,
    Line,
    Node,
    Pragma,
    Simulated,
    append_merged,
    without_last,
)
from hlsflow.errors import Location
from hlsflow.ir.interval import Interval
from hlsflow.ir.statements import (
    Body,
    Break,
    Call,
    Continue,
    Dataflow,
    Declare,
    For,
    Forever,
    Function,
    Get,
    If,
    Leave,
    Load,
    Poll,
    Print,
    Put,
    Return,
    Scope,
    Stage,
    Statement,
    Store,
)
from hlsflow.ir.storage import Buffer, Lifetime, Stream
from hlsflow.ir.values import Operation, Value, Variable
from hlsflow.support.names import comment_text

_BREAK, _CONTINUE, _RETURN = Line("break;"), Line("continue;"), Line("return;")


class FunctionPrinter:
    """Make the printers of callees first: each adds its function's signature to `file`."""

    def __init__(self, function: Function, file: FileContext) -> None:
        self._function, self._file, self._storage = function, file, file.storage
        self._operator_pragmas = OperatorPragmas(function)
        self._plan = plan_body(function.body, self._operator_pragmas.bound_products)
        demand, widths = demand_and_widths(function.body)
        self._storage.narrowed.update(widths.items())
        points = binary_points(function, file)
        self._signature = file.signatures[function] = signature_of(function, points, file)
        self.values = ValuePrinter(self._lookup, demand, points, file.structs, function.location)
        # A variable for one of these words is a struct, since fields are read from it.
        self._structs_read = {
            v.operands[0]: file.structs.of(v.struct) for v in self._plan.used if is_idiom(v, Idiom.FIELD)
        }
        self._loop_pragmas = LoopPragmas(function, self._plan.simulated, restarts=function in file.restarted)
        self._tables = tables_of(function)
        visible: list[Function | Buffer] = [*function.callees, *self._tables]
        self._scopes = Scopes([*(file.names[item] for item in visible), *file.structs.names])
        self._names: dict[Buffer | Stream, str] = {table: file.names[table] for table in self._tables}
        self._variables: dict[Value, Expression] = {}
        self._inlined: dict[Value, Expression] = {}
        # Of streams just declared. They wait for the last declaration, so that one `#ifndef` holds them all.
        self._fifo_models: list[Line] = []
        self._is_simulated = False
        # The places of what has gone into the statement that is being printed.
        self._sources: list[Location] = []
        self._first_stores = first_stores(function.body)
        # Vitis allows these no initialiser.
        self._channels = {d.storage for body in region_bodies(function) for d in body if isinstance(d, Declare)}
        self._declared_by_a_store = {store.buffer for store in self._first_stores}
        self._naming = Naming(function.body)
        self.parameter_names = [self._scopes.claim(parameter.name) for parameter in function.parameters]
        several = len(function.result_types) > 1
        self.result_names = [self._scopes.claim(f"{name}_out") for name in self._signature.result_names if several]

    def definition(self) -> FunctionDefinition:
        function, is_top = self._function, self._function is self._file.program.top
        parameters = list(map(self._parameter, function.parameters, self.parameter_names))
        result = self._signature.results[0] if len(function.result_types) == 1 else "void"
        if self.result_names:
            parameters += (f"{t} &{n}" for t, n in zip(self._signature.results, self.result_names, strict=True))
        signature = f"{result} {self._file.names[function]}({', '.join(parameters)})"
        pragmas: list[Node] = [Pragma("inline off")]
        if is_top:
            arguments = dict(zip(self.parameter_names, self._file.arguments, strict=True))
            pragmas = list(interface_pragmas(arguments, self._file.program))
        for array in (*function.parameters, *self._tables):
            if isinstance(array, Buffer):
                pragmas += self._storage.pragmas(array, self._names[array])
        pragmas += self._operator_pragmas.allocations(function)
        pragmas += self._loop_pragmas.of_function
        if is_region(function):
            pragmas.append(Pragma("dataflow"))
        body = without_last(self._block(function.body), _RETURN)
        at = function.location
        return FunctionDefinition(signature, comment_text(at.brief), (*pragmas, *body), sources=(at,))

    def _parameter(self, parameter: Variable | Buffer | Stream, name: str) -> str:
        if isinstance(parameter, Variable):
            cpp_type = self._signature.parameters[parameter]
            self._variables[parameter] = named(name, cpp_type, parameter)
            return f"{cpp_type} {name}"
        self._names[parameter] = name
        return self._storage.parameter(parameter, name, parameter in function_effects(self._function).writes)

    def _lookup(self, value: Value) -> Expression | None:
        """The variable, read or call that has `value`; None for an operation that is printed where it is used."""
        if value in self._variables:
            return self._variables[value]
        if isinstance(value, Operation):
            self._sources.append(value.location)
            return None
        self._sources.append(self._plan.inlined[value].location)
        if value not in self._inlined:
            self._inlined[value] = self._result_of(self._plan.inlined[value])
        return self._inlined[value]

    def _result_of(self, statement: Statement) -> Expression:
        """The expression for a statement that defines one variable."""
        match statement:
            case Load(result, buffer):
                return self._storage.read(buffer, self._element(statement), result)
            case Get(_, stream):
                return get_expression(statement, self._names[stream], self._file)
            case Poll(_, stream):
                return poll_expression(statement, self._names[stream], self._file)
            case Call(function, _, (result,)):
                return named(self._call(statement), self._file.signatures[function].results[0], result)
        assert isinstance(statement, If)
        return self.values.choice(statement)

    def _element(self, access: Load | Store) -> str:
        return self._names[access.buffer] + "".join(f"[{self.values.exact(index)}]" for index in access.indices)

    def _call(self, call: Call, *results: str) -> str:
        types = self._file.signatures[call.function].parameters
        arguments: dict[object, str] = {
            p: self.values.assigned(x, types[p]).text for p, x in call.value_bindings.items()
        }
        arguments |= {p: self._names[x] for p, x in call.bindings.items() if not isinstance(x, Value)}
        ordered = [arguments[parameter] for parameter in call.function.parameters]
        return f"{self._file.names[call.function]}({', '.join([*ordered, *results])})"

    def _variable(self, value: Value, name: str, cpp_type: CppType) -> str:
        """Declares the variable that holds `value` from here on."""
        variable = self._variables[value] = named(self._scopes.claim(name), cpp_type, value)
        return f"{cpp_type} {variable}"

    def _named_operations(self, place: ProgramPoint) -> Iterator[Node]:
        for operation in self._plan.named.get(place, ()):
            self.values.location = operation.location
            cpp_type, expression = self.values.definition(operation, self._structs_read.get(operation))
            line = Line(f"{self._variable(operation, self._naming.operation(operation), cpp_type)} = {expression};")
            yield from self._with_sources((line,), operation.location)
            yield from self._operator_pragmas.binding(operation, self._variables[operation].text)

    def _with_sources(self, nodes: Block, location: Location) -> Block:
        sources, self._sources = tuple(dict.fromkeys([location, *self._sources])), []
        return tuple(replace(node, sources=sources) for node in nodes)

    def _block(self, body: Body, arm: tuple[If, int] | None = None) -> Block:
        nodes: list[Node] = []
        outer_sources, self._sources = self._sources, []
        with self._scopes.block():
            for statement in body:
                if self._fifo_models and not isinstance(statement, Declare):
                    nodes.append(Simulated(tuple(self._fifo_models)))
                    self._fifo_models.clear()
                nodes += self._named_operations(statement)
                self.values.location = statement.location
                if self._plan.inlined.keys().isdisjoint(statement.outputs):
                    for node in self._with_sources(self._statement_under_ifdef(statement), statement.location):
                        append_merged(nodes, node)
            self._fifo_models.clear()
            if arm:
                nodes += self._named_operations(arm)
                for merge in arm[0].merges:
                    variable = self._variables[merge.result]
                    value = self.values.assigned(merge.otherwise if arm[1] else merge.then, variable.type)
                    nodes += self._with_sources((Line(f"{variable} = {value};"),), arm[0].location)
        self._sources = outer_sources
        return tuple(nodes)

    def _statement_under_ifdef(self, statement: Statement) -> Block:
        if self._is_simulated or statement not in self._plan.simulated:
            return self._statement(statement)
        self._is_simulated = True
        nodes = self._statement(statement)
        self._is_simulated = False
        return (Simulated(nodes),)

    def _statement(self, statement: Statement) -> Block:
        match statement:
            case Declare(storage):
                return self._declare_stream(storage) if isinstance(storage, Stream) else self._declare_buffer(storage)
            case Store():
                return (self._store(statement),)
            case Put():
                return (put_statement(statement, self._names[statement.stream], self._file, self.values),)
            case If() if statement not in self._plan.choices:
                return self._branch(statement)
            case For():
                return (self._for(statement),)
            case Forever():
                return (self._while(statement),)
            case Break():
                return (_BREAK,)
            case Continue():
                return (_CONTINUE,)
            case Return():
                return self._return(statement)
            case Print(fails=True):
                arguments = self._file.place(statement.location), message(statement, self.values)
                return (Line(f"hlsflow::fail({', '.join(arguments)});"),)
            case Print():
                return (Line(f"{print_call(statement, self.values)};"),)
            case Dataflow():
                return task_calls(statement, self._call)
            case Call(_, _, results) if len(results) != 1:
                return self._call_statement(statement)
            case Load() | Get() | Poll() | Call() | If():
                return (self._definition(statement),)
            case Stage() | Scope() | Leave():
                raise AssertionError(f"a program that is lifted from MLIR has no {type(statement).__name__}")
            case _:
                assert_never(statement)

    def _call_statement(self, call: Call) -> Block:
        """Several results come back through references."""
        signature = self._file.signatures[call.function]
        typed = zip(call.results, self._naming.results(call, signature.result_names), signature.results, strict=True)
        declared = [Line(f"{self._variable(*result)};") for result in typed]
        return (*declared, Line(f"{self._call(call, *(self._variables[r].text for r in call.results))};"))

    def _definition(self, statement: Statement) -> Line:
        (result,), expression = statement.outputs, self._result_of(statement)
        if result not in self._plan.used:
            return Line(f"{'(void)' * isinstance(statement, Get | Poll)}{expression};")
        cpp_type = self.values.type_for(result) if isinstance(statement, If) else expression.type
        if (struct := self._structs_read.get(result)) and not (cpp_type.struct or cpp_type.is_fixed):
            cpp_type, expression = struct, unpacked(expression, struct)
        (name,) = self._naming.results(statement)
        return Line(f"{self._variable(result, name, cpp_type)} = {expression};")

    def _declare_stream(self, stream: Stream) -> Block:
        name = self._names[stream] = self._scopes.claim(stream.name)
        model = f"auto {self._scopes.claim(f'{name}_fifo')} = hlsflow::bound"
        self._fifo_models.append(Line(f"{model}({name}, {string_literal(stream.name)}, {stream.depth});"))
        return (
            Line(f'hls::stream<{self._storage.element(stream)}> {name}("{name}");'),
            Pragma(f"stream variable={name} depth={stream.depth}"),
        )

    def _declare_buffer(self, buffer: Buffer) -> Block:
        name = self._names[buffer] = self._scopes.claim(buffer.name)
        declarator = self._storage.declarator(buffer, name)
        declaration: Block = (Line(f"{declarator};"),)
        if buffer.lifetime is Lifetime.STATE:
            declaration = initialised(buffer, name, self._storage, self._scopes.claim)
            declaration += (Pragma(f"reset variable={name}"),)  # Or only power-up would initialise it.
        elif buffer in self._declared_by_a_store:
            return ()
        elif not buffer.shape and buffer not in self._channels:
            declaration = (Line(f"{declarator} = {'{}' if self._storage.type_of(buffer).struct else 0};"),)
        elif buffer in self._storage.on_heap:
            owner = self._scopes.claim(f"{name}_heap")
            heap = Line(f"hlsflow::Heap<{self._storage.element(buffer)}{extents(buffer)}> {owner};")
            declaration = (Simulated((heap, Line(f"auto &{name} = {owner}.array();")), declaration),)
        return (*declaration, *self._storage.pragmas(buffer, name))

    def _store(self, store: Store) -> Line:
        target, cpp_type = self._element(store), self._storage.type_of(store.buffer)
        value = self.values.assigned(store.value, cpp_type)
        if store in self._first_stores:
            return Line(f"{self._storage.declarator(store.buffer, target)} = {value};")
        return Line(compound_assignment(target, value) or f"{target} = {value};")

    def _branch(self, branch: If) -> Block:
        results = zip(branch.outputs, self._naming.results(branch), strict=True)
        declared = [Line(f"{self._variable(r, name, self.values.type_for(r))};") for r, name in results]
        condition = self.values.condition(branch.condition)
        then, otherwise = self._block(branch.then, (branch, 0)), self._block(branch.otherwise, (branch, 1))
        match otherwise:
            case (IfChain() as chain,):
                self._sources += chain.sources
                return (*declared, IfChain(((condition, then), *chain.arms), chain.otherwise))
            case _ if not then:
                return (*declared, IfChain(((self.values.opposite(condition), otherwise),)))
        return (*declared, IfChain(((condition, then),), otherwise))

    def _pragmas_of(self, loop: For | Forever) -> Block:
        claims = (each for each in self._loop_pragmas.claims.get(loop, ()) if each.buffer not in self._storage.external)
        dependences = (Pragma(f"dependence variable={self._names[b]} type=inter {options}") for b, options in claims)
        return (*self._loop_pragmas.of(loop), *dependences, *self._operator_pragmas.allocations(loop))

    def _for(self, loop: For) -> LabelledLoop:
        counter, label = loop.counter, self._file.label(loop)
        begin, end = self.values.exact(counter.begin), self.values.exact(counter.end)
        reach = Interval(counter.range.low, max(counter.range.high + counter.step, counter.begin.range.high))
        cpp_type = INT if INT.holds(reach) else CppType(reach.signed_bits, True)
        if not end.type.signed and end.type.bits >= cpp_type.bits:
            end = cast(end, cpp_type, EXACT)  # Or the comparison would be unsigned.
        with self._scopes.block():
            declaration, name = self._variable(counter, counter.name, cpp_type), self._variables[counter]
            test = binary(name, "<", end, BOOL)
            step = f"{name}++" if counter.step == 1 else f"{name} += {counter.step}"
            body = without_last(self._block(loop.body), _CONTINUE)
        return LabelledLoop(label, f"for ({declaration} = {begin}; {test}; {step})", (*self._pragmas_of(loop), *body))

    def _while(self, loop: Forever) -> LabelledLoop:
        """An exit at the top of the body becomes the loop's condition again."""
        label, body, test = self._file.label(loop), self._block(loop.body), "true"
        match body:
            case (IfChain(((condition, then),), otherwise), *rest) if then == (_BREAK,) and not (otherwise and rest):
                test, body = self.values.opposite(condition).text, (*otherwise, *rest)
            case (IfChain(((condition, then),), otherwise),) if otherwise == (_BREAK,):
                test, body = condition.text, then
        return LabelledLoop(label, f"while ({test})", (*self._pragmas_of(loop), *without_last(body, _CONTINUE)))

    def _return(self, statement: Return) -> Block:
        values = list(map(self.values.assigned, statement.values, self._signature.results))
        if len(values) == 1:
            return (Line(f"return {values[0]};"),)
        return (*(Line(f"{name} = {v};") for name, v in zip(self.result_names, values, strict=True)), _RETURN)
