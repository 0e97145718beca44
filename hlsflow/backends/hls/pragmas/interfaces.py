"""The `interface` pragmas of the top function."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from hlsflow.backends.hls.bundles import CONTROL_BUNDLE, bundle_names
from hlsflow.backends.hls.syntax import Block, Pragma
from hlsflow.ir.masters import MasterOptions
from hlsflow.ir.statements import Program
from hlsflow.ir.storage import Buffer, StreamPort, TopArgument


def interface_pragmas(arguments: dict[str, TopArgument], program: Program) -> Block:
    """An array with no pragma is an `ap_memory`, and a scalar plain wires."""
    has_registers = program.control == "s_axilite"
    texts, bundles = [], bundle_names(arguments)
    for name, buffer in arguments.items():
        if isinstance(buffer, StreamPort):
            texts.append(_stream_options(buffer, name))
            continue
        if buffer.protocol == "m_axi":
            offset = "slave" if has_registers else "direct"
            port = f"port={name} bundle={bundles[name]} offset={offset} depth={buffer.size}"
            texts.append(" ".join(["mode=m_axi", port, *_master_options(buffer, arguments.values())]))
        elif buffer.protocol != "memory":
            texts.append(_stream_options(buffer, name))
        elif buffer.ports and math.prod(banking.banks for banking in buffer.banking) < buffer.size:
            texts.append(f"mode=ap_memory port={name} storage_type={'ram_1p' if buffer.ports == 1 else 'ram_t2p'}")
        is_wires = buffer.protocol == "memory" and (not buffer.shape or buffer.is_scattered)
        if buffer.is_live or (has_registers and (buffer.protocol == "m_axi" or is_wires)):
            texts.append(f"mode=s_axilite port={name} bundle={CONTROL_BUNDLE}")
    texts.append(f"mode={program.control} port=return" + f" bundle={CONTROL_BUNDLE}" * has_registers)
    texts += ["mode=ap_ctrl_chain port=return"] * program.has_continue_bit
    return tuple(Pragma(f"interface {text}") for text in texts)


def _stream_options(argument: TopArgument, name: str) -> str:
    return f"mode={'axis' if argument.protocol == 'axis' else 'ap_fifo'} port={name}"


def _master_options(buffer: Buffer, arguments: Iterable[TopArgument]) -> Iterator[str]:
    """Vitis has one set for a whole bundle, so it gets the largest. Its defaults are ours."""
    own, default = buffer.master, MasterOptions()
    bundled = [a.master for a in arguments if isinstance(a, Buffer) and own.bundle and a.master.bundle == own.bundle]
    if own.width:
        yield f"max_widen_bitwidth={own.width}"
    if (beats := max(each.max_burst for each in bundled or [own])) != default.max_burst:
        yield from (f"max_{way}_burst_length={beats}" for way in ("read", "write"))
    if (bursts := max(each.outstanding for each in bundled or [own])) != default.outstanding:
        yield from (f"num_{way}_outstanding={bursts}" for way in ("read", "write"))
