"""The pragmas that map an array to memories: `aggregate`, `array_partition` and `bind_storage`."""

from __future__ import annotations

from collections.abc import Iterator

from hlsflow.backends.hls.syntax import Block, Pragma
from hlsflow.ir.storage import Buffer, Lifetime, Partition


def array_pragmas(buffer: Buffer, name: str, holds_structs: bool) -> Block:
    return tuple(map(Pragma, _texts(buffer, f"variable={name}", holds_structs)))


def _texts(buffer: Buffer, variable: str, holds_structs: bool) -> Iterator[str]:
    if holds_structs and buffer.shape:  # Or Vitis would give each member a memory of its own.
        yield f"aggregate {variable} compact=bit"
    for banking in buffer.banking:
        factor = "" if banking.kind is Partition.Complete else f" factor={banking.banks}"
        yield f"array_partition {variable} type={banking.kind.name.lower()}{factor} dim={banking.dim + 1}"
    if buffer.resource not in (None, "registers"):  # Registers are partitioned completely, which is enough.
        # A LUT RAM has only one port that writes.
        ram = "ram_2p" if buffer.resource == "lutram" else "ram_t2p"
        kind = "rom_2p" if buffer.lifetime is Lifetime.TABLE else ram
        yield f"bind_storage {variable} type={kind} impl={buffer.resource}"
