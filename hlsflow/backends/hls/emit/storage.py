"""The C++ types of buffers and streams, and how they are declared and read."""

from __future__ import annotations

from hlsflow.backends.hls.cpp_types import CppType
from hlsflow.backends.hls.expressions.tree import Expression, named
from hlsflow.backends.hls.passes.live_registers import live_parameters
from hlsflow.backends.hls.passes.stream_ports import TensorPort
from hlsflow.backends.hls.pragmas.arrays import array_pragmas
from hlsflow.backends.hls.structs import StructTypes
from hlsflow.backends.hls.syntax import Block
from hlsflow.ir.call_graph import with_their_parameters
from hlsflow.ir.statements import Call, Declare, Program, walk
from hlsflow.ir.storage import Buffer, Lifetime, Stream, StreamPort
from hlsflow.ir.values import Value
from hlsflow.support.words import word_bytes
from hlsflow.types import Beat, DType, Float

# Simulation keeps this much of the local arrays on the stack, of which a thread may have as little as 512 KiB.
_STACK_BYTES = 256 << 10
# A compiler takes about a millisecond for each `ap_int` in an initialiser, and no time for built-in numbers.
MAX_CLASS_ENTRIES = 512


class StoragePrinter:
    """The C++ types of one program's buffers and streams.

    A struct's elements are packed words wherever they cross a function's boundary: Vitis would pad a `struct` there.
    """

    def __init__(self, program: Program, structs: StructTypes) -> None:
        self._structs = structs
        # Those that cross a function's boundary.
        self._passed: set[Buffer] = set()
        self._live = live_parameters(program)
        masters = (argument for argument in program.tensor_arguments if argument.protocol == "m_axi")
        self.external = with_their_parameters(program, masters)
        # The scalars that are narrower than their types.
        self.narrowed: dict[Buffer | Stream, int] = {}
        arrays = []
        for function in program.functions:
            self._passed.update(p for p in function.parameters if isinstance(p, Buffer))
            for statement in walk(function.body):
                match statement:
                    case Call():
                        self._passed.update(statement.buffer_bindings.values())
                    case Declare(Buffer(lifetime=Lifetime.LOCAL) as buffer) if buffer.shape:
                        arrays.append(buffer)
        self.on_heap: set[Buffer] = set()
        total = 0
        for buffer in sorted(arrays, key=_bytes):
            total += _bytes(buffer)
            if total > _STACK_BYTES:
                self.on_heap.add(buffer)

    def type_of(self, storage: Buffer | Stream) -> CppType:
        """The type of an element. Of an AXI4-Stream, that of the number which a beat carries."""
        dtype = storage.dtype
        if _is_axis(storage):
            return CppType.of(dtype)
        if storage in self.narrowed:
            return CppType(self.narrowed[storage], dtype.signed)
        if isinstance(storage, Stream) or storage in self._passed:
            return CppType.declared(dtype)
        is_long_table = storage.size > MAX_CLASS_ENTRIES and any(storage.contents or ())
        return CppType.declared(dtype) if is_long_table else self._structs.of(dtype)

    def element(self, storage: Buffer | Stream) -> str:
        if _is_axis(storage):
            return _axis_type(storage.dtype)
        if beat := beat_of(storage):
            return _axis_type(beat["data"], beat.field_bits("user"))
        return str(self.type_of(storage))

    def declarator(self, buffer: Buffer, name: str) -> str:
        return f"{self.element(buffer)} {name}{extents(buffer)}"

    def parameter(self, storage: Buffer | Stream, name: str, is_written: bool) -> str:
        if isinstance(storage, Stream):
            return f"hls::stream<{self.element(storage)}> &{name}"
        if storage.shape:
            return "const " * (not is_written) + self.declarator(storage, name)
        if storage in self._live and not is_written:
            return "const " + self.declarator(storage, f"&{name}")
        return self.declarator(storage, "&" * (is_written or storage.protocol == "m_axi") + name)

    def read(self, storage: Buffer | Stream, element: str, result: Value) -> Expression:
        """`element` is the text that reads from `storage`."""
        cpp_type = self.type_of(storage)
        if _is_axis(storage):
            element += ".data"
            if cpp_type.is_float:
                element = f"hlsflow::{cpp_type}_from_bits({element})"
            elif cpp_type.bits % 8:
                element = f"{cpp_type}({element})"
        elif beat := beat_of(storage):
            element = f"hlsflow::pack_beat<{beat_layout(beat)}>({element})"
        return named(element, cpp_type, result)

    def pragmas(self, buffer: Buffer, name: str) -> Block:
        return array_pragmas(buffer, name, holds_structs=bool(self.type_of(buffer).struct))


def _is_axis(storage: Buffer | Stream) -> bool:
    return isinstance(storage, TensorPort) and storage.protocol == "axis"


def beat_of(storage: Buffer | Stream) -> Beat | None:
    """The type of a stream port whose fields are the signals of an AXI4-Stream."""
    return storage.beat if isinstance(storage, StreamPort) and not isinstance(storage, TensorPort) else None


def beat_layout(beat: Beat) -> str:
    """The template arguments of `hlsflow::pack_beat` and `hlsflow::write_beat`."""
    widths = [beat.field_bits("data"), beat.field_bits("keep"), *filter(None, [beat.field_bits("user")])]
    return ", ".join(map(str, widths))


def _axis_type(data: DType, user_bits: int = 0) -> str:
    signed = data.signed and not isinstance(data, Float)
    return f"ap_axi{'s' if signed else 'u'}<{-(-data.bits // 8) * 8}, {user_bits}, 0, 0>"


def extents(buffer: Buffer) -> str:
    return "".join(f"[{extent}]" for extent in buffer.shape)


def _bytes(buffer: Buffer) -> int:
    return buffer.size * word_bytes(buffer.dtype.bits)
