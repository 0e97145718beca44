"""The number types of the language."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from numbers import Integral
from operator import index
from typing import ClassVar, Self, SupportsIndex

from hlsflow.errors import APIError, DTypeError, HCLValueError

MAX_BITS = 2047
MAX_FRACTION_BITS = 255


class DType:
    """A type: `bits` wide in all, `fracs` of them after the binary point."""

    signed: ClassVar[bool] = False
    bits: int
    fracs: int = 0

    @classmethod
    def inferred(cls, bits: int, fracs: int = 0) -> Self:
        """A type that the compiler worked out, which may exceed the limits on declared ones."""
        dtype = object.__new__(cls)
        dtype.bits, dtype.fracs = bits, fracs
        return dtype

    @property
    def raw(self) -> RawType:
        """The type of this one's bits in the program tree, which knows only integers and floats."""
        return integer_type(self.bits, self.signed)

    def _identity(self) -> tuple[object, ...]:
        return type(self), self.bits, self.fracs

    def __eq__(self, other: object) -> bool:
        if other is self:
            return True
        if isinstance(other, str):
            try:
                other = parse_dtype(other)
            except (APIError, DTypeError):
                return False
        return isinstance(other, DType) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.bits})"


def _checked_count(value: object, what: str, lowest: int, highest: int) -> int:
    with suppress(TypeError):  # An array has an `__index__` too, which takes only one of no dimension.
        if isinstance(value, SupportsIndex) and not isinstance(value, bool) and lowest <= index(value) <= highest:
            return index(value)
    raise DTypeError(f"a type cannot have {value!r} {what}", f"Give an integer from {lowest} to {highest}.")


class IntegerType(DType):
    """What `Int`, `UInt` and `Index` share."""

    def __init__(self, bits: int = 32) -> None:
        self.bits = _checked_count(bits, "bits", 1, MAX_BITS)

    @property
    def lowest(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return (1 << (self.bits - self.signed)) - 1

    def wrap(self, number: int) -> int:
        """The value of this type that has the low bits of `number`."""
        return ((number - self.lowest) & ((1 << self.bits) - 1)) + self.lowest


class Int(IntegerType):
    """A two's complement integer."""

    signed = True


class UInt(IntegerType):
    """An unsigned integer."""


class Index(IntegerType):
    """The type of loop variables: signed, 32 bits."""

    signed = True

    def __init__(self) -> None:
        super().__init__(32)

    def __repr__(self) -> str:
        return "Index()"


class FixedType(DType):
    """What `Fixed` and `UFixed` share: an integer of `bits` bits, scaled by 2 ** -fracs."""

    def __init__(self, bits: int = 32, fracs: int = 0) -> None:
        self.bits = _checked_count(bits, "bits", 1, MAX_BITS)
        self.fracs = _checked_count(fracs, "fraction bits", 0, MAX_FRACTION_BITS)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.bits}, {self.fracs})"


class Fixed(FixedType):
    """A signed fixed-point number."""

    signed = True


class UFixed(FixedType):
    """An unsigned fixed-point number."""


class Float(DType):
    """An IEEE 754 binary32 or binary64 number."""

    signed = True
    exponent: int

    def __init__(self, bits: int = 32) -> None:
        if not isinstance(bits, Integral) or bits not in (32, 64):
            raise APIError(f"there is no float of {bits!r} bits", "Use Float(32) or Float(64).")
        self.bits = int(bits)
        self.fracs, self.exponent = (23, 8) if bits == 32 else (52, 11)

    @property
    def raw(self) -> Float:
        return self


class UnknownFieldError(HCLValueError, AttributeError):
    """Is an `AttributeError` too, so that `hasattr` works."""

    @staticmethod
    def of(struct: Struct, field: str) -> UnknownFieldError:
        fields = ", ".join(struct.dtype_dict)
        return UnknownFieldError(f"this struct has no field {field!r}", f"Its fields are {fields}.")


class Struct(DType):
    """Named fields packed into one word, the first in the lowest bits."""

    def __init__(self, dtype_dict: Mapping[str, DType | str]) -> None:
        if not isinstance(dtype_dict, Mapping) or not dtype_dict:
            raise DTypeError("a struct needs a dict of one field or more", 'Write Struct({"a": Int(8), ...}).')
        if not all(isinstance(name, str) for name in dtype_dict):
            raise DTypeError("a struct's fields must be named by strings", 'Write Struct({"a": Int(8), ...}).')
        self.dtype_dict = {name: as_dtype(dtype) for name, dtype in dtype_dict.items()}
        self.bits = sum(dtype.bits for dtype in self.dtype_dict.values())

    def __getitem__(self, field: str) -> DType:
        if field not in self.dtype_dict:
            raise UnknownFieldError.of(self, field)
        return self.dtype_dict[field]

    def __getattr__(self, field: str) -> DType:
        if field.startswith("__") or field == "dtype_dict":
            raise AttributeError(field)
        return self[field]

    def _identity(self) -> tuple[object, ...]:
        return Struct, *self.dtype_dict.items()

    def __repr__(self) -> str:
        return f"Struct({self.dtype_dict!r})"


class Beat(Struct):
    """A word of a packet: `data`, `last`, and if asked `keep`, with a bit for each byte, and `user` bits.

    On an "axis" port the fields are TDATA, TLAST, TKEEP and TUSER. Anywhere else it is a struct like any other.
    """

    def __init__(self, dtype: DType | str, keep: bool = False, user: int = 0) -> None:
        data = as_dtype(dtype)
        if not isinstance(keep, bool):
            raise DTypeError(f"keep cannot be {keep!r}", "Give True or False: it has one bit for each byte of data.")
        fields = {"data": data, "last": UInt(1)}
        if keep:
            fields["keep"] = UInt(-(-data.bits // 8))
        if user_bits := _checked_count(user, "user bits", 0, MAX_BITS):
            fields["user"] = UInt(user_bits)
        super().__init__(fields)

    def field_bits(self, field: str) -> int:
        """The width of a field, or 0 if it was not asked for."""
        return self.dtype_dict[field].bits if field in self.dtype_dict else 0

    def __repr__(self) -> str:
        user = self.field_bits("user")
        return f"Beat({self['data']!r}{', keep=True' * ('keep' in self.dtype_dict)}{f', user={user}' * bool(user)})"


class Complex(Struct):
    """A struct of `re` and `im`, each a `dtype`, with the arithmetic of complex numbers."""

    def __init__(self, dtype: DType | str) -> None:
        part = as_dtype(dtype)
        if isinstance(part, Struct):
            raise DTypeError(f"a complex number cannot have parts of {part}", "Give an integer, fixed or float type.")
        super().__init__({"re": part, "im": part})

    @property
    def part(self) -> DType:
        return self.dtype_dict["re"]

    def _identity(self) -> tuple[object, ...]:
        return Complex, self.part

    def __repr__(self) -> str:
        return f"Complex({self.part!r})"


def without_complex(dtype: DType) -> DType:
    """`dtype` with a plain struct for each complex number in it."""
    if not isinstance(dtype, Struct):
        return dtype
    return Struct({name: without_complex(field) for name, field in dtype.dtype_dict.items()})


def leaf_fields(dtype: DType, offset: int = 0) -> Iterator[tuple[tuple[str, ...], DType, int]]:
    """Each number in a `dtype`: the field names that lead to it, its type, and its lowest bit."""
    if not isinstance(dtype, Struct):
        yield (), dtype, offset
        return
    for name, field in dtype.dtype_dict.items():
        yield from (((name, *path), leaf, lowest) for path, leaf, lowest in leaf_fields(field, offset))
        offset += field.bits


RawType = IntegerType | Float


@cache
def integer_type(bits: int, signed: bool) -> IntegerType:
    """`Int(bits)` or `UInt(bits)`, at any width."""
    return Int.inferred(bits) if signed else UInt.inferred(bits)


BIT = integer_type(1, False)

_SPELLING = re.compile(r"(int|uint|float)(\d*)|(fixed|ufixed)(\d+)(?:_(\d+))?")


def parse_dtype(text: str) -> DType:
    """The type that a spelling such as "uint8" or "fixed8_4" names."""
    match = _SPELLING.fullmatch(text)
    if match is None:
        raise DTypeError(f"{text!r} names no type", 'Write, for example, "int8", "ufixed8_4" or "float32".')
    plain, plain_bits, fixed, fixed_bits, fracs = match.groups()
    if fixed:
        return (Fixed if fixed == "fixed" else UFixed)(int(fixed_bits), int(fracs or 0))
    bits = int(plain_bits or 32)
    return Float(bits) if plain == "float" else Int(bits) if plain == "int" else UInt(bits)


def as_dtype(dtype: object) -> DType:
    """The type that a user's `dtype` argument stands for."""
    if isinstance(dtype, DType):
        return dtype
    if isinstance(dtype, str):
        return parse_dtype(dtype)
    raise DTypeError(f"{dtype!r} is not a type", 'Give a type such as hcl.Int(8), or a spelling such as "int8".')


def dtype_to_hcl(dtype: DType | str) -> DType:
    """The type that `dtype` is, or spells."""
    return as_dtype(dtype)


def dtype_to_str(dtype: DType | str) -> str:
    """The spelling of a type, such as "fixed8_4". A struct is spelled as the unsigned integer that holds it."""
    dtype = as_dtype(dtype)
    sign = "" if dtype.signed else "u"
    if isinstance(dtype, FixedType):
        return f"{sign}fixed{dtype.bits}_{dtype.fracs}"
    return f"float{dtype.bits}" if isinstance(dtype, Float) else f"{sign}int{dtype.bits}"


def get_bitwidth(dtype: DType | str) -> int:
    """The whole width of a type."""
    return as_dtype(dtype).bits


def get_fractional_bitwidth(dtype: DType | str) -> int:
    """The bits of a type that lie after the binary point."""
    return as_dtype(dtype).fracs
