"""Generated C++, and what a caller needs to know of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field

from hlsflow.backends.hls.black_boxes import BlackBox
from hlsflow.backends.hls.caveats import Caveat
from hlsflow.backends.hls.cpp_types import CppType
from hlsflow.backends.hls.emit.origins import LineOrigins
from hlsflow.backends.hls.emit.storage import extents
from hlsflow.backends.hls.passes.sizes import dense_array
from hlsflow.backends.polling import POLLS_AFTER_INPUT, POLLS_IN_VAIN
from hlsflow.errors import Location, VitisWarning, warn
from hlsflow.ir.storage import Buffer, StreamPort, TopArgument
from hlsflow.support.records import record
from hlsflow.support.words import word_bytes, words_from_integers
from hlsflow.types import Beat, Float


@record
class KernelArgument:
    """A parameter of the top function. A stream has a `word`, the type of what it carries."""

    name: str
    buffer: TopArgument
    is_written: bool
    word: str | None = None

    @property
    def is_port(self) -> bool:
        """Whether it is a stream port, and so has any number of words."""
        return isinstance(self.buffer, StreamPort)

    @property
    def is_live(self) -> bool:
        return isinstance(self.buffer, Buffer) and self.buffer.is_live

    @property
    def initial_bytes(self) -> list[int]:
        """Of state: its contents as `Words`."""
        contents, bits = isinstance(self.buffer, Buffer) and self.buffer.contents, self.buffer.dtype.bits
        return list(words_from_integers([raw % (1 << bits) for raw in contents or ()], bits).tobytes())

    @property
    def beat(self) -> Beat | None:
        return self.buffer.beat if isinstance(self.buffer, StreamPort) else None

    @property
    def is_axis(self) -> bool:
        """Whether it is a tensor that is sent as a frame of beats."""
        return self.buffer.protocol == "axis" and not self.is_port

    @property
    def payload(self) -> str:
        """The type of one element. In an AXI4-Stream beat that is an integer, whatever the bits mean."""
        dtype = self.buffer.dtype
        if self.is_axis:
            return str(CppType(dtype.bits, dtype.signed and not isinstance(dtype, Float)))
        return str(CppType.declared(dtype))

    @property
    def is_dynamic(self) -> bool:
        """Whether it is a tensor whose length each run sets."""
        return isinstance(self.buffer, Buffer) and self.buffer.is_dynamic

    @property
    def extents(self) -> str:
        return extents(dense_array(self.buffer)) if isinstance(self.buffer, Buffer) else ""

    @property
    def row_extents(self) -> str:
        return self.extents.partition("]")[2]

    @property
    def bytes(self) -> int:
        """Its size as `Words`; of a stream port or with run-time extents, that of one."""
        elements = self.buffer.size if isinstance(self.buffer, Buffer) and not self.is_dynamic else 1
        return elements * word_bytes(self.buffer.dtype.bits)


@record
class Kernel:
    """`source` is a whole translation unit whose top function is `name`; `header` declares that function."""

    name: str
    source: str = field(repr=False)
    header: str = field(repr=False)
    # The same code as the files of a project, by their names. There, what supports it has headers of its own.
    files: Mapping[str, str] = field(repr=False, compare=False)
    arguments: tuple[KernelArgument, ...]
    # The lines of Python that the C++ names when a check fails or tasks deadlock, each by its text there.
    places: tuple[tuple[str, Location], ...] = ()
    # The value that `source` gives AP_INT_MAX_W, where the default is too small.
    max_width: int | None = None
    # Roughly how many statements a run executes.
    work: int = 0
    origins: LineOrigins = field(default=(), repr=False)
    # Whether it serves its stream ports for ever, and whether it does so by being called again and again.
    is_free_running: bool = False
    repeats: bool = False
    # Whether any code waits for an input port.
    receives: bool = False
    has_polls: bool = False
    # The parameters behind `arguments`, which hold the state that is live.
    live_state: tuple[KernelArgument, ...] = ()
    # One for each extern. `files` has their models.
    black_boxes: tuple[BlackBox, ...] = ()
    has_handshake: bool = True
    caveats: tuple[Caveat, ...] = ()

    def warn(self) -> None:
        """For where the C++ goes to the user. C simulation alone gives no warning of Vitis."""
        for caveat in self.caveats:
            warn(VitisWarning, caveat.message, caveat.location)

    @property
    def cosimulation_obstacle(self) -> str | None:
        """Why Vitis's `cosim_design` would fail, and keep the script from packaging."""
        if self.is_free_running:
            return "it records whole calls, and the last call of this kernel does not return"
        if self.has_polls:
            return "the kernel polls, so its results depend on timing, which the bench's vectors do not have"
        if not self.has_handshake and any(each.word is None for each in (*self.arguments, *self.live_state)):
            return "it refuses an ap_ctrl_none design that has other ports than streams (COSIM 212-345)"
        return None

    @property
    def has_live_registers(self) -> bool:
        return any(argument.is_live for argument in (*self.arguments, *self.live_state))

    @property
    def poll_limits(self) -> tuple[int, int]:
        """How often a task polls, while no word moves, once input has run out and otherwise."""
        return POLLS_AFTER_INPUT if self.is_free_running else POLLS_IN_VAIN, POLLS_IN_VAIN

    @property
    def has_dynamic_tensors(self) -> bool:
        return any(argument.is_dynamic for argument in self.arguments)

    @property
    def has_stream_ports(self) -> bool:
        return any(argument.is_port for argument in self.arguments)
