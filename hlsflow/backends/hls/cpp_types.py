"""The C++ types of values, and how they are spelled."""

from __future__ import annotations

from typing import NamedTuple

from hlsflow.ir.interval import Interval
from hlsflow.support.records import record
from hlsflow.types import DType, FixedType, Float

TRUNCATE = "AP_TRN"
# A `double` holds any number of this many significant bits exactly.
DOUBLE_PRECISION = 53
# Wider fixed-point arithmetic stays on `ap_int`, whose printer works around the headers' faults in long products.
MAX_FIXED_BITS = 96


class StructMember(NamedTuple):
    name: str
    type: CppType
    # Its place in the packed word.
    lowest: int


@record
class CppType:
    """An `ap_int` or `ap_uint`, unless it is `builtin`, has `fracs` as an `ap_fixed` does, or is a `struct`."""

    bits: int
    signed: bool
    builtin: str = ""
    fracs: int | None = None
    # How a conversion to an `ap_fixed` drops low bits, and whether it clamps.
    quantization: str = TRUNCATE
    saturates: bool = False
    struct: str = ""
    members: tuple[StructMember, ...] = ()

    @staticmethod
    def of(dtype: DType) -> CppType:
        """The type that holds the raw value of `dtype`."""
        if isinstance(dtype, Float):
            return CppType(dtype.bits, True, "float" if dtype.bits == 32 else "double")
        return CppType(dtype.bits, dtype.signed)

    @staticmethod
    def fixed(raw: DType, point: int) -> CppType:
        """The `ap_fixed` that reads the integers of `raw` with `point` fraction bits."""
        return CppType(raw.bits, raw.signed, fracs=point)

    @staticmethod
    def declared(dtype: DType) -> CppType:
        """Unlike `of`, it keeps the binary point. A struct is still its packed word."""
        return CppType.fixed(dtype, dtype.fracs) if isinstance(dtype, FixedType) else CppType.of(dtype)

    @property
    def is_int(self) -> bool:
        """Whether C++ computes with it as an `int`."""
        return self.builtin in ("int", "bool")

    @property
    def is_float(self) -> bool:
        return self.builtin in ("float", "double")

    @property
    def is_fixed(self) -> bool:
        return self.fracs is not None

    @property
    def has_modes(self) -> bool:
        return self.saturates or self.quantization != TRUNCATE

    @property
    def point(self) -> int:
        """The bits below the binary point."""
        return self.fracs or 0

    @property
    def raw(self) -> CppType:
        """The `ap_int` or `ap_uint` of its bits."""
        return CppType(self.bits, self.signed)

    def holds(self, span: Interval) -> bool:
        """Whether its raw values cover `span`."""
        return span.signed_bits <= self.bits + (not self.signed) and (self.signed or span.low >= 0)

    def __str__(self) -> str:
        if self.fracs is None:
            return self.builtin or self.struct or f"ap_{'int' if self.signed else 'uint'}<{self.bits}>"
        modes = f", {self.quantization}" * self.has_modes + ", AP_SAT" * self.saturates
        return f"ap_{'fixed' if self.signed else 'ufixed'}<{self.bits}, {self.bits - self.fracs}{modes}>"


BOOL = CppType(1, False, "bool")
INT = CppType(32, True, "int")
UNSIGNED = CppType(32, False, "unsigned")
DOUBLE = CppType(64, True, "double")


def result_type(a: CppType, symbol: str, b: CppType) -> CppType:
    """What `ap_int` or `ap_fixed` gives for an operator. It takes a built-in operand as an `ap_int` of that width."""
    signed = a.signed or b.signed
    point = a.point + b.point if symbol == "*" else max(a.point, b.point)
    fracs = point if a.is_fixed or b.is_fixed else None
    common = max(side.bits + point - side.point + (signed and not side.signed) for side in (a, b))
    match symbol:
        case "+" | "-":
            return CppType(common + 1, signed or symbol == "-", fracs=fracs)
        case "*":
            return CppType(a.bits + b.bits, signed, fracs=fracs)
        case "/":
            return CppType(a.bits + b.signed, signed)
        case "%":
            return CppType(min(a.bits, b.bits + (a.signed and not b.signed)), a.signed)
    return CppType(common, signed, fracs=fracs)
