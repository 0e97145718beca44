"""What the printers of one file's functions share."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from hlsflow.backends.hls.cpp_types import CppType
from hlsflow.backends.hls.emit.storage import StoragePrinter
from hlsflow.backends.hls.expressions.literals import string_literal
from hlsflow.backends.hls.identifiers import label_namespace
from hlsflow.backends.hls.passes.dataflow_regions import is_region, mentions_of, region_bodies
from hlsflow.backends.hls.pragmas.loops import restarted_functions
from hlsflow.backends.hls.structs import StructTypes
from hlsflow.errors import Location
from hlsflow.ir.statements import Call, Function, Loop, Program, walk
from hlsflow.ir.storage import Buffer, Lifetime, TopArgument
from hlsflow.ir.values import Variable
from hlsflow.support.names import Namespace, comment_text
from hlsflow.support.records import record


@record
class Signature:
    """The C++ types of a function's scalar parameters and results, and a word to tell each result by."""

    parameters: dict[Variable, CppType]
    results: tuple[CppType, ...]
    result_names: tuple[str, ...]


@dataclass
class FileContext:
    program: Program
    # The top function's arguments as declared, before any became a stream.
    arguments: tuple[TopArgument, ...]
    storage: StoragePrinter
    structs: StructTypes
    # Of functions and tables.
    names: dict[Function | Buffer, str]
    # Each function's, from when it is printed, which is before its callers.
    signatures: dict[Function, Signature] = field(default_factory=dict)
    labels: Namespace = field(default_factory=label_namespace)
    places: dict[str, Location] = field(default_factory=dict)

    @cached_property
    def tasks(self) -> set[Function]:
        """The functions that are dataflow regions, or run in one."""
        functions = self.program.functions
        inside = (each for function in functions for body in region_bodies(function) for each in walk(body))
        return {*filter(is_region, functions), *(call.function for call in inside if isinstance(call, Call))}

    @cached_property
    def restarted(self) -> set[Function]:
        return restarted_functions(self.program)

    def label(self, loop: Loop) -> str:
        return self.labels.claim(f"{loop.label}_loop" if loop.label in ("for", "while") else loop.label)

    def place(self, location: Location) -> str:
        """A string literal by which the C++ can blame a line of Python."""
        text = comment_text(location.brief)
        while self.places.setdefault(text, location) != location:  # Two folders have files of one name.
            text = f"./{text}"
        return string_literal(text)


def tables_of(function: Function) -> list[Buffer]:
    found = dict.fromkeys(mentions_of(function.body))
    return [table for table in found if isinstance(table, Buffer) and table.lifetime is Lifetime.TABLE]
