"""Prints a whole program: as one file, and as the files of a Vitis project."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from hlsflow.analysis.effects import function_effects
from hlsflow.backends.extern_adapters import require_free_module_name
from hlsflow.backends.hls.emit.context import FileContext, tables_of
from hlsflow.backends.hls.emit.functions import FunctionPrinter
from hlsflow.backends.hls.emit.initialisers import table_definitions
from hlsflow.backends.hls.emit.origins import LineOrigins, Origins
from hlsflow.backends.hls.emit.storage import StoragePrinter
from hlsflow.backends.hls.emit.support import Support, support_for
from hlsflow.backends.hls.identifiers import Scopes, file_namespace
from hlsflow.backends.hls.idioms import Idiom, is_idiom
from hlsflow.backends.hls.passes.live_registers import live_state
from hlsflow.backends.hls.structs import StructTypes
from hlsflow.backends.hls.syntax import FunctionDefinition, wrapped
from hlsflow.errors import APIError
from hlsflow.ir.call_graph import built_callees
from hlsflow.ir.statements import Declare, Function, Program, walk
from hlsflow.ir.storage import Buffer
from hlsflow.ir.values import Variable, postorder
from hlsflow.support.names import Namespace
from hlsflow.support.templating import render

# AP_INT_MAX_W where a file does not define it. Larger ones go in steps, so that designs share precompiled headers.
_DEFAULT_MAX_WIDTH, _MAX_WIDTH_STEP = 1024, 4096


class FilePrinter:
    """`program` has been through the passes, and `design` is what it was before them."""

    def __init__(self, design: Program, program: Program, name: str) -> None:
        self._program, self._name, self._namespace, self._marks = program, name, file_namespace(), Origins()
        names, structs = _file_names(program, name, self._namespace), _struct_types(program, self._namespace)
        arguments = (*design.arguments, *live_state(design))
        self.context = FileContext(program, arguments, StoragePrinter(program, structs), structs, names)
        self.functions = {function: FunctionPrinter(function, self.context) for function in program.functions}
        self._definitions = {function: printer.definition() for function, printer in self.functions.items()}
        self._code = self._code_of([t for t in names if isinstance(t, Buffer)], list(self._definitions.values()))
        self.support = support_for(self._code)
        self.widest = max(
            *(int(bits) for bits in re.findall(r"\bap_\w+<(\d{1,5})\b", self._code)),
            *(printer.values.widest for printer in self.functions.values()),
            *(port.dtype.bits for port in design.stream_ports),
            1,
        )
        is_wide = self.widest > _DEFAULT_MAX_WIDTH
        self.max_width = -(-self.widest // _MAX_WIDTH_STEP) * _MAX_WIDTH_STEP if is_wide else None

    def source(self) -> tuple[str, LineOrigins]:
        """A file that needs no other of ours, and the Python of each of its lines."""
        return self._file(self._program.top, self._code, self.support, is_whole=True)

    def header(self) -> str:
        signature = self._definitions[self._program.top].signature
        lines = wrapped(f"{signature};", 0)
        return render("hls/kernel.h.j2", max_width=self.max_width, support=support_for(signature), lines=lines)

    def project_sources(self) -> dict[str, str]:
        """By their names. The helpers stand in headers, and Vitis wants each black box's model in a file of its own."""
        top, name, support = self._program.top, self._name, self.support
        code = self._code_of(*_translation_unit(top, self._definitions)) if self._program.externs else self._code
        files = {f"{name}.cpp": self._file(top, code, support, is_whole=False)[0]}
        for model in self._program.externs:
            code = self._code_of(*_translation_unit(model, self._definitions))
            files[f"{self.context.names[model]}.cpp"] = self._file(model, code, support_for(code), is_whole=True)[0]
        if support.templates:
            files[f"{name}_support.h"] = self._render("hls/project/support.h.j2", support)
        if support.appendices:
            files[f"{name}_simulation.h"] = self._render("hls/project/simulation.h.j2", support)
        return files

    def _code_of(self, tables: list[Buffer], definitions: list[FunctionDefinition]) -> str:
        """The structs, the tables and the functions, with the marks of `Origins` between their lines."""
        file = self.context
        blocks = table_definitions({table: file.names[table] for table in tables}, file.storage, self._namespace.claim)
        code = render("hls/code.cpp.j2", tables=blocks, definitions=definitions, wrapped=wrapped, mark=self._marks.mark)
        return render("hls/structs.h.j2", structs=file.structs.definitions(code)) + code

    def _file(self, root: Function, code: str, support: Support, is_whole: bool) -> tuple[str, LineOrigins]:
        origin = self._definitions[root].origin
        return self._marks.split(
            self._render("hls/kernel.cpp.j2", support, origin=origin, code=code, is_whole=is_whole)
        )

    def _render(self, template: str, support: Support, **context: object) -> str:
        return render(template, name=self._name, max_width=self.max_width, support=support, **context)


def _translation_unit(
    root: Function, definitions: Mapping[Function, FunctionDefinition]
) -> tuple[list[Buffer], list[FunctionDefinition]]:
    """The tables and functions in the file of the top function or of a model. Other black boxes are only declared."""
    own = {root, *built_callees(root.body)}
    called = {callee for function in own for callee in function.callees}
    unit = []
    for function, definition in definitions.items():
        if function is root or (function in own and not root.extern):
            unit.append(definition)
        elif function in own:  # The top function's file may have it too.
            unit.append(replace(definition, signature=f"static {definition.signature}"))
        elif function in called:
            unit.append(replace(definition, is_prototype=True))
    return list(dict.fromkeys(table for f in definitions if f in own for table in tables_of(f))), unit


def _struct_types(program: Program, namespace: Namespace) -> StructTypes:
    """All are named before any variable, which must not hide one."""
    structs = StructTypes(namespace)
    for function in reversed(program.functions):
        statements = list(walk(function.body))
        declared = (statement.storage for statement in statements if isinstance(statement, Declare))
        for thing in (*function.parameters, *declared, *tables_of(function)):
            if not isinstance(thing, Variable):
                structs.declare(thing.dtype, thing.name)
            elif thing.user_variable:
                structs.declare(thing.user_variable.dtype, thing.name)
        for value in postorder(value for statement in statements for value in statement.inputs):
            if is_idiom(value, Idiom.FIELD):
                structs.declare(value.struct, "fields")
    return structs


def _file_names(program: Program, top_name: str, namespace: Namespace) -> dict[Function | Buffer, str]:
    if (legal := namespace.claim(top_name)) != top_name:
        raise APIError(f"{top_name!r} cannot name a C++ function", f"Choose another name, such as {legal!r}.")
    require_free_module_name(program, top_name)
    if program.externs:  # A black box's function names a module.
        namespace.avoid(program.user_verilog.modules)
    ports = Scopes()  # They pick first, so that they are named as those of our Verilog are.
    namespace.avoid(ports.claim(parameter.name) for parameter in program.top.parameters)
    names: dict[Function | Buffer, str] = {f: namespace.claim(_function_name(f)) for f in program.functions[:-1]}
    tables = dict.fromkeys(table for function in program.functions for table in tables_of(function))
    return {program.top: top_name} | names | {table: namespace.claim(table.name) for table in tables}


def _function_name(function: Function) -> str:
    """A stage that became a function is called after its tensor, which should keep that name in the caller."""
    if function.extern:
        return f"{function.name}_blackbox"
    effects = function_effects(function)
    outputs = [buffer.name for buffer in effects.writes] + [stream.name for stream in effects.puts]
    return f"compute_{function.name}" if function.name in outputs and not function.result_types else function.name
