"""The schedule that users hold. A transformation is imported when it is first used."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from hlsflow import frontend
from hlsflow.errors import APIError, HCLValueError, Location, PerformanceWarning, ScheduleError, user_location
from hlsflow.frontend import Expr
from hlsflow.frontend.dims import require_sizes_given
from hlsflow.frontend.handles import Origin, UnknownAttributeError
from hlsflow.frontend.identity import KernelIdentity
from hlsflow.frontend.limits import check_stream
from hlsflow.frontend.storage import shape_of
from hlsflow.frontend.tensor import Tensor
from hlsflow.ir.statements import Body, Call, Control, For, Program, Stage, StageKey
from hlsflow.ir.storage import Buffer, Interface, Lifetime, Partition, StorageResource, Stream
from hlsflow.schedule import addressing, outline
from hlsflow.schedule.editor import Editor, StageSite
from hlsflow.schedule.expansion import is_expansion
from hlsflow.schedule.interfaces import choose_interface
from hlsflow.schedule.live_registers import LIVE_ADVICE
from hlsflow.schedule.lookup import dims_above
from hlsflow.schedule.master_options import checked_options
from hlsflow.schedule.partition import banking_text, partition_warnings, partitioned
from hlsflow.schedule.platform import PlatformSide
from hlsflow.schedule.replicate import require_replicable
from hlsflow.schedule.sealing import require_reader, sealed
from hlsflow.schedule.signatures import checked_call, checked_count, require_choice
from hlsflow.schedule.stage import WHERE_PRIMITIVES_ARE, StageSchedule, stage_key
from hlsflow.schedule.state import ScheduleState, SingleStageKey, buffers_of
from hlsflow.schedule.storage_binding import bound_to, port_count
from hlsflow.schedule.streaming.tasks import StreamDirective
from hlsflow.support.choices import is_one_of, name_or, truth_of_switch
from hlsflow.support.notebook import html_tables
from hlsflow.support.recursion import deep_recursion
from hlsflow.types import DType

T = TypeVar("T")


class Schedule:
    """A kernel as it was traced (`original`), and as the primitives so far have left it (`program`).

    Each primitive keeps every result, or raises `ScheduleError` and leaves the schedule as it was.
    """

    def __init__(self, program: Program, kernel: KernelIdentity | None = None) -> None:
        self.original = program
        self._editor = Editor(program, kernel or KernelIdentity.of(program))

    def __copy__(self) -> Schedule:
        twin = Schedule.__new__(Schedule)
        twin.original, twin._editor = self.original, copy.copy(self._editor)
        return twin

    @property
    def program(self) -> Program:
        return self._editor.sealed or self._editor.design.program

    @property
    def ast(self) -> str:
        """The text that `print(s)` shows. HeteroCL programs print this."""
        return str(self)

    @deep_recursion()
    def seal(self) -> None:
        """Finish `program` for the back ends. No primitive may follow."""
        self._editor.sealed = self._editor.sealed or sealed(self._editor.design)

    @deep_recursion()
    def __str__(self) -> str:
        from hlsflow.schedule.listing import program_text

        return program_text(self.program)

    @deep_recursion()
    def _repr_html_(self) -> str:
        from hlsflow.schedule.tables import loop_table, storage_table

        return html_tables(loop_table(self.program), storage_table(self.program))

    def __getitem__(self, stage: object) -> StageSchedule:
        """The primitives of a stage, or of the one that computes a tensor."""
        return StageSchedule(self._editor, self._key_of(stage))

    @checked_call
    def stage(self, name: str, number: int = 0) -> StageSchedule:
        """The stage that `print(s)` shows by this name. `number` counts those that share it, from 0.

        A nest that is in no stage goes by its outermost loop's name, and becomes one. In a `def_`, each
        specialisation's stage has a number of its own.
        """
        found = addressing.named(addressing.stages_and_nests(self._editor.design.program), "stage", name, number)
        if isinstance(found, Stage) and addressing.stands_alone(self._editor.design.program, found):
            return StageSchedule(self._editor, found.key)
        key = SingleStageKey(name)
        with self._editor.primitive("stage"):
            self._editor.design = addressing.with_stage_around(self._editor.design, found, key)
        return StageSchedule(self._editor, key)

    @checked_call
    def tensor(self, name: str, number: int = 0) -> Tensor:
        """The tensor that `print(s)` shows by this name. `number` counts those that share it, from 0."""
        return self._handle(addressing.named(addressing.tensors(self._editor.design.program), "tensor", name, number))

    if not TYPE_CHECKING:  # A type checker would take every name for an attribute.

        def __getattr__(self, name: str) -> NoReturn:
            raise UnknownAttributeError(f"a schedule has no {name!r}", WHERE_PRIMITIVES_ARE)

    @checked_call
    def partition(self, target: T, partition_type: int = Partition.Complete, dim: int = 0, factor: int = 0) -> T:
        """Spread dimension `dim` of a tensor, counted from 1 or 0 for all, over `factor` banks."""
        if isinstance(partition_type, bool) or not is_one_of(partition_type, Partition):
            raise HCLValueError(
                f"there is no partition type {partition_type!r}", "Choose hcl.Partition.Complete, Block or Cyclic."
            )
        choice = Partition(partition_type), checked_count(dim, "dim", 0), checked_count(factor, "a factor", 0)
        with self._editor.primitive("partition"):
            for buffer in self._arrays_behind(target):
                skipped = dims_above(target, buffer)
                banked = partitioned(buffer, *choice, skipped)
                for message in partition_warnings(buffer, *choice, skipped):
                    self._editor.warn(PerformanceWarning, message)
                for banking in banked.banking:
                    if banking.dim >= skipped and dim in (0, banking.dim - skipped + 1):
                        self._editor.choose(
                            ("partition", self._editor.design.first(buffer), banking.dim),
                            f"dimension {banking.dim + 1} of {buffer.name}",
                            banking_text(banking),
                            storage=buffer,
                        )
                self._editor.rename(buffer, banked)
        return target

    @checked_call
    def bind(self, target: T, storage: StorageResource) -> T:
        """Keep a tensor in "bram", "uram", "lutram" or "registers"."""
        require_choice(storage, StorageResource, "storage")
        with self._editor.primitive("bind"):
            for buffer in self._arrays_behind(target):
                new, first = bound_to(buffer, storage), self._editor.design.first(buffer)
                if new is buffer:
                    message = f"{buffer.name} is a scalar, which is a register already, so bind changes nothing."
                    self._editor.warn(PerformanceWarning, message)
                    continue
                self._editor.choose(("bind", first), f"the storage of {buffer.name}", repr(storage), storage=buffer)
                self._editor.rename(buffer, new)
                design = self._editor.design
                self._editor.design = replace(design, bindings={**design.bindings, first: user_location()})
        return target

    @checked_call
    def replicate(self, target: T, copies: int) -> T:
        """Keep so many copies of a tensor on chip, for more read ports. An argument must only be read."""
        number = checked_count(copies, "a number of copies", 1)
        with self._editor.primitive("replicate"):
            for buffer in self._arrays_behind(target):
                if not buffer.shape or buffer.lifetime is Lifetime.TABLE:
                    kind = "a table" if buffer.shape else "a scalar"
                    message = (
                        f"{buffer.name} is {kind}, which any number of readers can use, so replicate changes nothing."
                    )
                    self._editor.warn(PerformanceWarning, message)
                    continue
                require_replicable(self.program, buffer)
                first = self._editor.design.first(buffer)
                self._editor.choose(
                    ("replicate", first), f"the number of copies of {buffer.name}", str(number), storage=buffer
                )
                self._editor.rename(buffer, replace(buffer, copies=number))
        return target

    @checked_call
    def merge(self, first: object, second: object) -> None:
        """Fuse the loops of two stages. The later one lags as far as it must, and its axes name the fused loops."""
        from hlsflow.schedule.merge import merge

        early, late, gone = self._key_of(first), self._key_of(second), list[For]()

        def new_body(site: StageSite) -> Body:
            body, loops = merge(site.body, site.sibling(early, site.body), site.stage)
            gone.extend(loops)
            return body

        with self._editor.primitive("merge"):
            self._editor.restructure(late, new_body)
            self._editor.consume(gone, "merge")

    @checked_call
    def reshape(self, target: object, shape: Sequence[int | Expr]) -> None:
        """Give a tensor another shape. For an argument, the caller then passes that shape."""
        from hlsflow.schedule.reshape import reshape

        if not isinstance(shape, tuple | list):
            raise HCLValueError(f"{shape!r} is not a shape", "Give a tuple of extents.")
        extents = shape_of(tuple(n if isinstance(n, Expr) else checked_count(n, "an extent", 1) for n in shape))
        with self._editor.primitive("reshape"):
            for buffer in self._editor.design.owned_buffers(self._editor.buffer(target)):
                change = reshape(buffer, extents)
                self._editor.replace_buffer(buffer, change.new, change.apply)
            require_sizes_given(self.program)

    @checked_call
    def reuse_at(self, target: object, parent: StageSchedule, axis: object, name: str | None = None) -> Tensor:
        """Keep in a sliding buffer what the loop `axis` reads again of `target`, and give that buffer."""
        from hlsflow.schedule.reuse_at import reuse_at

        buffer = self._editor.buffer(target)
        name = str(name_or(name, f"{buffer.name}_reuse"))
        return self._add_buffer(
            "reuse_at", parent, lambda at: reuse_at(at.body, at.buffer(buffer), at.counted_loop(axis), name)
        )

    @checked_call
    def buffer_at(self, target: object, parent: StageSchedule, axis: object, name: str | None = None) -> Tensor:
        """Hold in a local buffer what each iteration of `axis` writes or reads of `target`, and give that buffer."""
        from hlsflow.schedule.buffer_at import buffer_at

        buffer = self._editor.buffer(target)
        name = str(name_or(name, f"{buffer.name}_buffer"))
        return self._add_buffer(
            "buffer_at", parent, lambda at: buffer_at(at.body, at.buffer(buffer), at.loop(axis), name)
        )

    @checked_call
    def outline(self, *stages: object, unify: bool = False) -> None:
        """Make a function of each stage, or list of stages. With `unify`, they all share one."""
        groups = [list(map(self._key_of, each if isinstance(each, list | tuple) else [each])) for each in stages]
        if not groups or not all(groups):
            raise APIError("outline was given no stage", "Pass stages, or lists of them.")

        def outlined(groups: list[list[StageKey]], site: StageSite) -> Body:
            body, calls = site.body, list[Call]()
            for keys in groups:
                body, call = outline.outline(body, [site.sibling(key, body) for key in dict.fromkeys(keys)])
                calls.append(call)
            return outline.unify(body, calls)

        with self._editor.primitive("outline"):
            for batch in [groups] if truth_of_switch(unify, "unify") else [[group] for group in groups]:
                self._editor.change(batch[0][0], partial(outlined, batch))

    @checked_call
    def inline(self, *functions: object) -> None:
        """Put the body of each `def_`, given as `kernel.f` or by its name, in the place of its calls."""
        from hlsflow.schedule.inline import inline

        if not functions:
            raise APIError("inline was given no function", "Pass kernel.NAME, or the name of a def_.")
        with self._editor.primitive("inline"):
            design = self._editor.design
            names = {self._editor.lookup.function_name(design, each) for each in functions}
            self._editor.design = replace(design, program=inline(design.program, names))

    @checked_call
    def to(self, tensor: T, dst: StageSchedule | PlatformSide, fifo_depth: int = -1) -> T:
        """Send a tensor to the stage `dst` through a FIFO, so that it runs at the same time as the producer.

        A platform's `xcel` or `host` is accepted as `dst` too. The whole kernel runs on the device either way.
        """
        depth = None if is_one_of(fifo_depth, [-1]) else checked_count(fifo_depth, "a FIFO's depth", 1)
        with self._editor.primitive("to"):
            for buffer in map(self._editor.buffer, tensor if isinstance(tensor, list | tuple) else [tensor]):
                if isinstance(dst, PlatformSide):
                    self._place(buffer, dst, depth)
                else:
                    self._stream(buffer, self._key_of(dst), depth)
        return tensor

    @checked_call
    def dataflow(self) -> None:
        """Run the top-level stages as concurrent tasks, joined by FIFOs wherever the orders allow."""
        with self._editor.primitive("dataflow"):
            self._editor.design = replace(self._editor.design, dataflow=user_location())

    @checked_call
    def interface(
        self,
        arg: object,
        protocol: Interface,
        *,
        ports: int | None = None,
        bundle: str | None = None,
        width: int | None = None,
        max_burst: int | None = None,
        outstanding: int | None = None,
        address_width: int | None = None,
        cache: int | None = None,
        prot: int | None = None,
        error_pin: bool | None = None,
    ) -> None:
        """Choose an argument's ports: "memory", "fifo", "axis" or "m_axi". A memory has 1 or 2 `ports`, if given.
        "s_axilite" makes live registers of a scalar, a small tensor or a state.

        The rest are for "m_axi". The arguments of a `bundle` share one master, with `width` bits of data and
        `address_width` of address. An access has up to `outstanding` bursts in flight, of up to `max_burst` beats.
        `cache` and `prot` are the values of AxCACHE and AxPROT. `error_pin` adds an output that tells of a bus error.
        """
        require_choice(protocol, Interface, "interface")
        ports = None if ports is None else port_count(ports, protocol)
        master = checked_options(
            protocol,
            bundle=bundle,
            width=width,
            max_burst=max_burst,
            outstanding=outstanding,
            address_width=address_width,
            cache=cache,
            prot=prot,
            error_pin=error_pin,
        )
        with self._editor.primitive("interface"):
            choose_interface(self._editor, arg, protocol, ports, master)

    @checked_call
    def control(self, protocol: Control, *, chain: bool = False) -> None:
        """Choose how the core is started: "ap_ctrl_hs", "ap_ctrl_chain", "ap_ctrl_none" or "s_axilite".

        With `chain`, the control register of "s_axilite" has the handshake of "ap_ctrl_chain".
        """
        require_choice(protocol, Control, "control protocol")
        if not isinstance(chain, bool):
            raise ScheduleError(f"`chain` cannot be {chain!r}", "Give True or False.")
        if chain and protocol != "s_axilite":
            raise ScheduleError(
                f'`chain` adds a bit to the control register, and "{protocol}" has none',
                'Choose "s_axilite" with it. For a pin ap_continue, choose "ap_ctrl_chain" without it.',
            )
        with self._editor.primitive("control"):
            choice = repr(protocol) + " with chain=True" * chain
            self._editor.choose("control", "the control protocol", choice, advice=LIVE_ADVICE)
            program = replace(self.program, control=protocol, has_continue_bit=chain)
            self._editor.design = replace(self._editor.design, program=program)

    def _place(self, buffer: Buffer, side: PlatformSide, depth: int | None) -> None:
        if not set(self._editor.design.owned_buffers(buffer)) <= set(self.program.arguments):
            self._editor.warn(
                PerformanceWarning,
                f"sending {buffer.name} to the {side.name} has no effect: the whole kernel runs on the device, "
                "and only its arguments cross. Move the host's stages out of the kernel.",
            )
        elif depth:
            self._editor.warn(
                PerformanceWarning,
                f"fifo_depth has no effect between the host and the device. "
                f'To make {buffer.name} a stream, use s.interface({buffer.name}, "fifo") or "axis".',
            )

    def _stream(self, buffer: Buffer, consumer: StageKey, depth: int | None) -> None:
        check_stream(depth or 1, buffer.dtype)
        channel = StreamDirective(buffer, consumer, depth, user_location())
        require_reader(self._editor.design, channel)
        subject = f"the depth of the FIFO from {buffer.name} to {consumer.name}"
        self._editor.choose(("to", buffer.name, buffer.location, consumer), subject, str(depth or "automatic"))
        self._editor.design = replace(self._editor.design, channels=(*self._editor.design.channels, channel))

    def _arrays_behind(self, target: object) -> list[Buffer]:
        """The storage of a tensor. For a scalar that a primitive has expanded, it is the arrays that this made."""
        design = self._editor.design
        buffers = design.owned_buffers(self._editor.buffer(target))
        known = (buffer for function in design.program.functions for buffer in buffers_of(function))
        return [array for array in known if any(is_expansion(array, buffer) for buffer in buffers)] or buffers

    def _key_of(self, stage: object) -> StageKey:
        return stage_key(stage, self._editor) if isinstance(stage, StageSchedule) else self._editor.lookup.key_of(stage)

    def _add_buffer(
        self, name: str, parent: StageSchedule, primitive: Callable[[StageSite], tuple[Body, Buffer]]
    ) -> Tensor:
        made = []

        def new_body(site: StageSite) -> Body:
            body, buffer = primitive(site)
            made.append(buffer)
            return body

        with self._editor.primitive(name):
            self._editor.restructure(stage_key(parent, self._editor), new_body)
        return self._handle(made[-1])

    def _handle(self, buffer: Buffer) -> Tensor:
        tensor = Tensor(buffer)
        tensor.traced_in.add(self._editor.lookup.kernel)
        return tensor


def state_of(schedule: Schedule) -> ScheduleState:
    """All that has been asked of `schedule`, with what takes effect only at sealing."""
    return schedule._editor.design


def storage_directives(schedule: Schedule) -> list[tuple[Buffer | Stream, Location]]:
    """The lines that chose how a tensor or a stream is built."""
    choices = schedule._editor.design.choices.values()
    return [(choice.storage, choice.location) for choice in choices if choice.storage]


def require_unsealed(schedule: Schedule) -> None:
    with schedule._editor.primitive("check"):
        pass


@deep_recursion()
def traced(
    inputs: Any,
    func: Callable[..., object] | None,
    name: str,
    dtypes: Mapping[Origin, DType] | None = None,
    *,
    quiet: bool = False,
) -> tuple[Program, KernelIdentity]:
    program = frontend.trace_kernel(inputs, func, name, dtypes, quiet=quiet)
    return program, KernelIdentity.of(program, func)


@checked_call
def create_schedule(inputs: Any, func: Callable[..., object] | None = None, name: str = "") -> Schedule:
    """Trace `func` on `inputs`: placeholders and streams. With no `func`, take what was traced at top level."""
    return Schedule(*traced(inputs, func, name))


customize = create_schedule
