"""Turns what a caller passes into the words that a back end runs on, and carries the results back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from hlsflow.analysis.effects import effects_of
from hlsflow.backends.stream_ends import no_words
from hlsflow.data.arrays import Array, element_name
from hlsflow.data.sizes import sizes_told
from hlsflow.errors import APIError, HCLError
from hlsflow.frontend import Expr, Tensor
from hlsflow.ir.encoding import HostArray, UnfitValueError, decode, encode, host_array, native_dtype
from hlsflow.ir.extents import Sizes, fixed_at, shape_text, sizes_of
from hlsflow.ir.statements import Program, Stage, Statement, Store
from hlsflow.ir.storage import SIZE_TYPE, Buffer, StreamPort, TopArgument
from hlsflow.ir.values import Size
from hlsflow.support.words import Words, word_bytes, words_from_integers
from hlsflow.types import Complex, DType, Float, Struct, integer_type, without_complex


@dataclass(frozen=True)
class HostParameter:
    """One argument of a design, and what the design does with it."""

    buffer: TopArgument
    read: bool
    written: bool
    # All of it is written before any of it is read.
    filled: bool

    @property
    def is_output(self) -> bool:
        """Whether the design gives values in it and takes none."""
        return self.filled or (self.written and not self.read)

    def at(self, sizes: Sizes) -> HostParameter:
        """With the shape that it has in one run."""
        return replace(self, buffer=fixed_at(self.buffer, sizes)) if isinstance(self.buffer, Buffer) else self

    def holding(self, words: Words) -> Buffer:
        """The tensor that `words` are the elements of. That of a stream port is as long as they are."""
        return self.buffer.holding(len(words)) if isinstance(self.buffer, StreamPort) else self.buffer

    def zeros(self) -> Words:
        """What it starts as when it is given nothing. A stream then has no words."""
        if isinstance(self.buffer, StreamPort):
            return no_words(self.buffer)
        return np.zeros((self.buffer.size, word_bytes(self.buffer.dtype.bits)), np.uint8)

    def array(self, words: Words) -> Array:
        return Array(words, self.holding(words).shape, self.buffer.dtype)

    def __str__(self) -> str:
        if isinstance(self.buffer, StreamPort):
            return f"{self.buffer.name}: stream of {self.buffer.dtype}"
        return (
            f"{self.buffer.name}: {self.buffer.dtype}{shape_text(self.buffer.extents, '[]') * bool(self.buffer.shape)}"
        )


def parameters_of(original: Program, scheduled: Program) -> tuple[HostParameter, ...]:
    """What a caller passes, in the scheduled shapes. The roles are plainest in the program as it was traced."""
    read: set[Buffer] = set()
    written: set[Buffer] = set()
    filled = set(original.made)
    for statement in original.top.body:
        effects = effects_of((statement,))
        read.update(effects.reads)
        written.update(effects.writes)
        output = _covered_by(statement)
        if output in effects.writes and output not in read:
            filled.add(output)
    pairs = zip(original.arguments, scheduled.arguments, strict=True)
    return tuple(
        HostParameter(buffer, not buffer.is_output, buffer.is_output, filled=False)
        if isinstance(buffer, StreamPort)
        else HostParameter(buffer, traced in read, traced in written, traced in filled)
        for traced, buffer in pairs
        if not (isinstance(buffer, Buffer) and buffer.holds)
    )


def _covered_by(statement: Statement) -> Buffer | None:
    """The buffer of which `statement` writes every element, where its form shows that."""
    if isinstance(statement, Store) and statement.buffer.size == 1 and not statement.buffer.is_dynamic:
        return statement.buffer
    return statement.key.output if isinstance(statement, Stage) else None


def wrong_count(parameters: Sequence[HostParameter], given: int) -> APIError:
    return APIError(
        f"the design takes {len(parameters)} arrays, and got {given}",
        f"Pass each input and then each output: {', '.join(map(str, parameters)) or 'there are none'}.",
    )


@contextmanager
def passing(parameters: Sequence[HostParameter], values: Sequence[object]) -> Iterator[list[Words]]:
    """Gives the words to run on, and afterwards updates in place each of `values` that the design writes."""
    if len(values) != len(parameters):
        raise wrong_count(parameters, len(values))
    sizes = sizes_of_arrays(dict(zip(parameters, values, strict=True)), {})
    held = size_words(parameters, sizes)
    parameters = [parameter.at(sizes) for parameter in parameters]
    pairs = list(zip(parameters, values, strict=True))
    for parameter, value in pairs:
        _require_writable(parameter, value)
    words = [words_for(parameter, value) for parameter, value in pairs]
    _separate(parameters, values, words)
    words += held
    yield words
    for (parameter, value), result in zip(pairs, words, strict=False):
        if isinstance(parameter.buffer, StreamPort):
            if parameter.written and isinstance(value, list):
                value.extend(decode(result, parameter.buffer.dtype, exact=True).tolist())
        elif parameter.written and isinstance(value, np.ndarray) and not np.may_share_memory(value, result):
            _write_back(parameter.buffer, result, value)


def sizes_of_arrays(values: Mapping[HostParameter, object], stated: Sizes) -> dict[Size, int]:
    """`stated`, and the sizes that the shapes of `values` tell."""
    shapes = {}
    for parameter, value in values.items():
        if isinstance(parameter.buffer, Buffer) and parameter.buffer.is_dynamic:
            _require_values(parameter, value)
            with _naming(parameter, ()):
                is_array = isinstance(value, Array | np.ndarray)
                array: Any = value if is_array else host_array(value, parameter.buffer.dtype)
            shapes[parameter.buffer] = array.shape
    return sizes_told(shapes, stated)


def size_words(parameters: Sequence[HostParameter], sizes: Sizes) -> list[Words]:
    """What a back end takes after the words of `parameters`."""
    return [words_from_integers([sizes[size]], SIZE_TYPE.bits) for size in sizes_of(p.buffer for p in parameters)]


def _require_values(parameter: HostParameter, value: object) -> None:
    if isinstance(value, Tensor | Expr):
        raise APIError(
            f"argument {parameter.buffer.name} got a tensor or an expression of the design, which holds no values",
            "Pass a NumPy array, or one from hcl.asarray.",
        )


def words_for(parameter: HostParameter, value: object) -> Words:
    """The words of `value`, once it is found to suit. They are its own memory wherever that has the right layout."""
    buffer = parameter.buffer
    _require_values(parameter, value)
    if isinstance(buffer, StreamPort):
        return _stream_words(parameter, buffer, value)
    if isinstance(value, Array):
        _require_shape(buffer, value.shape)
        if _layout(value.dtype) != _layout(buffer.dtype):
            raise APIError(
                f"argument {buffer.name} is {buffer.dtype}, and got an array of {value.dtype}",
                f"Make it with hcl.asarray(values, hcl.{buffer.dtype}), or pass the NumPy array itself.",
            )
        return value.words
    with _naming(parameter, buffer.shape):
        array = host_array(value, buffer.dtype)
    _require_shape(buffer, array.shape)
    native = native_dtype(buffer.dtype)
    if native is not None and array.dtype == native and array.flags.carray:
        return array.reshape(-1).view(np.uint8).reshape(-1, array.itemsize)
    with _naming(parameter, buffer.shape):
        return encode(array, buffer.dtype, wrap=parameter.filled)  # Such an output may come from `numpy.empty`.


def _stream_words(parameter: HostParameter, port: StreamPort, value: object) -> Words:
    """Those of an input. An output starts with none, whatever its list holds already."""
    if not parameter.read:
        return no_words(port)
    if isinstance(value, bytes | bytearray) and not isinstance(port.dtype, Struct):
        value = np.frombuffer(value, np.uint8)
    elif isinstance(value, tuple | range | Iterator):
        value = list(value)
    if not isinstance(value, Array | list | np.ndarray):
        raise APIError(
            f"argument {port.name} is a stream, and got a value of type {type(value).__name__}",
            "Pass a list or an array of its words. hlsflow.testing.to_beats makes beats of packets.",
        )
    with _naming(parameter, ()):
        array = value if isinstance(value, Array) else host_array(value, port.dtype)
    if len(array.shape) != 1:
        raise APIError(
            f"argument {port.name} is a stream, and got shape {array.shape}",
            "Pass its words in one dimension, with a tuple for each struct.",
        )
    if not array.shape[0]:
        return no_words(port)
    return words_for(replace(parameter, buffer=port.holding(array.shape[0])), array)


@contextmanager
def _naming(parameter: HostParameter, shape: tuple[int, ...]) -> Iterator[None]:
    """Says which argument holds the values that could not be converted."""
    buffer = parameter.buffer
    try:
        yield
    except HCLError as error:
        raise APIError(f"argument {buffer.name}: {error.cause}", error.remedy) from None
    except UnfitValueError as unfit:
        remedy = "Widen the type, or convert with hcl.asarray(values, dtype), which wraps."
        if parameter.is_output:
            remedy = "Elements that the design does not write keep their values, so start from numpy.zeros."
        element = element_name(buffer.name, shape, unfit.position)
        raise APIError(f"argument {element}: {unfit}", remedy) from None


def _layout(dtype: DType) -> tuple[int, int, bool]:
    if isinstance(dtype, Complex):
        return dtype.bits, *_layout(dtype.part)[1:]
    return dtype.bits, dtype.fracs, isinstance(dtype, Float)


def _require_shape(buffer: Buffer, shape: tuple[int, ...]) -> None:
    if shape != buffer.shape and {shape, buffer.shape} != {(), (1,)}:
        raise APIError(
            f"argument {buffer.name} has shape {buffer.shape}, and got shape {shape}",
            "Pass the inputs in the order given to create_schedule, and then the outputs.",
        )


def _require_writable(parameter: HostParameter, value: object) -> None:
    if isinstance(parameter.buffer, StreamPort) and parameter.written:
        if isinstance(value, list):
            return
        raise APIError(
            f"the design sends words to {parameter.buffer.name}, and got a value of type {type(value).__name__}",
            "Pass a list, which the call extends.",
        )
    if not parameter.written or isinstance(value, Array) or (isinstance(value, np.ndarray) and value.flags.writeable):
        return
    if np.isscalar(value) and not parameter.is_output:
        return  # A number is passed by value, as in Python.
    what = "a read-only array" if isinstance(value, np.ndarray) else f"a value of type {type(value).__name__}"
    raise APIError(
        f"the design writes argument {parameter.buffer.name}, and got {what}",
        "Pass a writable NumPy array, or one from hcl.asarray.",
    )


def _separate(parameters: Sequence[HostParameter], values: Sequence[object], words: list[Words]) -> None:
    """Give each argument memory of its own, as it has in hardware."""
    memories = [value.words if isinstance(value, Array) else value for value in values]
    arrays = [(n, memory) for n, memory in enumerate(memories) if isinstance(memory, np.ndarray)]
    for (first, a), (second, b) in combinations(arrays, 2):
        if not np.may_share_memory(a, b):
            continue
        if not (parameters[first].written and parameters[second].written):
            reader = second if parameters[first].written else first
            words[reader] = words[reader].copy()
        elif np.shares_memory(a, b):
            names = f"{parameters[first].buffer.name} and {parameters[second].buffer.name}"
            raise APIError(f"the design writes both {names}, and their arrays overlap", "Pass separate arrays.")


def _write_back(buffer: Buffer, words: Words, target: HostArray) -> None:
    dtype = buffer.dtype
    if isinstance(dtype, Struct) and not isinstance(dtype, Complex) and not target.dtype.names:
        dtype = integer_type(dtype.bits, False)
    _assign(buffer, decode(words, without_complex(dtype), exact=target.dtype == object).reshape(target.shape), target)


def _assign(buffer: Buffer, results: HostArray, target: HostArray) -> None:
    if results.dtype.names and not target.dtype.names:
        if target.dtype.kind != "c":
            raise APIError(
                f"the results in {buffer.name} are complex, and the array passed for it is of {target.dtype}",
                "Pass an array of complex, or one from hcl.asarray.",
            )
        _assign(buffer, results["re"], target.real)
        _assign(buffer, results["im"], target.imag)
        return
    if results.dtype.names:
        for field in results.dtype.names:
            _assign(buffer, results[field], target[field])
        return
    if target.dtype not in (results.dtype, object) and (lost := _lost(results, target.dtype)).any():
        position = int(lost.argmax())
        raise APIError(
            f"the result {element_name(buffer.name, buffer.shape, position)} is {results.flat[position]}, "
            f"which the array passed for it, of {target.dtype}, cannot hold",
            f"Pass an array of {results.dtype}, or one from hcl.asarray.",
        )
    target[...] = results


def _lost(results: HostArray, dtype: np.dtype[np.generic]) -> HostArray:
    """Where converting to `dtype` would change a value."""
    flat = results.reshape(-1)
    with np.errstate(all="ignore"):
        if flat.dtype == object:
            limits = np.finfo(dtype.str) if dtype.kind == "f" else np.iinfo(dtype.str if dtype.kind != "b" else "u1")
            inside = (flat >= int(limits.min)) & (flat <= int(limits.max))
            return np.asarray(np.where(inside, flat, 0).astype(dtype).astype(object) != flat)
        converted = flat.astype(dtype)
        changed = (converted.astype(flat.dtype) != flat) | ((converted < 0) != (flat < 0))
        return np.asarray(changed & (converted == converted))  # A NaN that stays one is not lost.
