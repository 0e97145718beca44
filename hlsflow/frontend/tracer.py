"""The state of a trace. Each thread has a tracer of its own, and so has each kernel while it runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import field
from typing import Any, TypeVar

from hlsflow.analysis.effects import effects_of
from hlsflow.errors import APIError, Location, TraceWarning, user_location, warn
from hlsflow.frontend.assembling import assemble
from hlsflow.frontend.entries import (
    BlockStart,
    Bundle,
    CallEntry,
    Entry,
    Fragment,
    FreeAxis,
    PlainEntry,
    Provenance,
    SelectEntry,
    StageMark,
    TraceBlock,
)
from hlsflow.frontend.handles import Handle, Origin, StageHandle
from hlsflow.frontend.limits import MANY_OPERATIONS, check_nesting, check_operations
from hlsflow.frontend.losses import LossLog
from hlsflow.frontend.numbers import INT32, Number
from hlsflow.frontend.source import FrameTracker
from hlsflow.frontend.user_variables import VariableWatcher
from hlsflow.ir.builder import Builder
from hlsflow.ir.statements import Call, StageKey, Statement, Store
from hlsflow.ir.storage import Buffer, Stream
from hlsflow.ir.values import Value, Variable
from hlsflow.support.choices import truth_of_switch
from hlsflow.support.records import mutable_record, record
from hlsflow.types import DType, as_dtype

Storage = Buffer | Stream
T = TypeVar("T")


@record
class Settings:
    dtype: DType = INT32
    raise_assert_exception: bool = True


@mutable_record
class FunctionScope:
    """The kernel, or one specialisation of a `def_`, while it is traced."""

    tracer: Tracer
    caller: FunctionScope | None = None
    origin: tuple[str, ...] = ()
    # Stands for the definition of its parameters.
    opening: Entry | None = None
    # For each buffer or stream of the caller's that it uses, its own parameter.
    imports: dict[Storage, Storage] = field(default_factory=dict)
    # What it uses of enclosing functions without being passed it, and the parameters that stand for those.
    captured_storage: dict[Storage, Storage] = field(default_factory=dict)
    captured_values: dict[Value, tuple[Number, TraceBlock, Variable]] = field(default_factory=dict)
    # The loops and bodies that an exit may leave, outermost first.
    exit_targets: list[object] = field(default_factory=list)
    name_counts: Counter[str] = field(default_factory=Counter)

    def is_called_from(self, other: object) -> bool:
        scope = self.caller
        while scope and scope is not other:
            scope = scope.caller
        return scope is not None


class Tracer:
    def __init__(self, settings: Settings, overrides: Mapping[Origin, DType] | None = None) -> None:
        self.settings = settings
        self.overrides = overrides or {}
        self.source = FrameTracker()
        self.variables = VariableWatcher()
        self.provenance = Provenance()
        self.losses = LossLog()
        self.is_quiet = False
        self.scope = FunctionScope(self)
        self.block = self.root = TraceBlock(self.scope, 0, reachable=True)
        # The kernel, and the stages and functions that are open in it.
        self.handles: list[Handle] = [Handle("the kernel")]
        self.stage_marks: tuple[StageMark, ...] = ()
        # What each of the kernel's arguments is traced as. None at the top level, where they are not yet known.
        self.arguments: dict[Storage, Storage] | None = None
        self.state: dict[Buffer, None] = {}
        # The handles that were given out, each with what it was traced as.
        self.tensors: dict[Any, Buffer] = {}
        self.stages: dict[StageHandle, StageKey] = {}
        self.renamed: dict[Any, Any] = {}  # Buffers, stage keys and functions that a later rewrite replaced.
        self.python_tables: dict[object, Any] = {}  # The tensor for each list or array that a script indexes by data.
        self.specialisations: Any = None  # See `sharing.cache_of`.
        self.calls_in_progress: list[tuple[object, ...]] = []
        # Constructs that wait for their `with`.
        self.unentered: dict[object, tuple[str, Location]] = {}
        # When a statement with an effect first used an axis that no reduction has claimed.
        self.stray_axes: dict[FreeAxis, int] = {}
        # The times at which each buffer was written, and at which each chain of arms ended.
        self.writes: dict[Buffer, list[int]] = {}
        self.ends: dict[Entry, int] = {}
        self.open_chains: set[Entry] = set()
        # At the top level: the tracer whose statements the last schedule took.
        self.previous: Tracer | None = None
        # Those of a trace that is dropped for an equal one are taken off again.
        self.operations = 0
        self._time = self._most_operations = 0
        self._warnings: set[tuple[str, Location]] = set()
        # Warnings wait here while what is being traced may yet be taken back.
        self.held_warnings: list[tuple[str, Location]] | None = None

    def now(self) -> int:
        """A new time, later than all before it."""
        self._time += 1
        self.source.note(self._time)
        return self._time

    def count_operation(self) -> None:
        self.operations += 1
        if self.operations >= MANY_OPERATIONS and self.operations > self._most_operations:
            self._most_operations = self.operations
            check_operations(self.operations)

    def emit(
        self,
        statement: Statement,
        *,
        pure: bool = False,
        risky: bool = False,
        kind: type[PlainEntry | SelectEntry | CallEntry] = PlainEntry,
    ) -> None:
        self.add(kind(Fragment((statement,), statement.inputs), self.block, self.now(), pure, risky))
        if isinstance(statement, Store | Call) and not pure:
            for buffer in [statement.buffer] if isinstance(statement, Store) else effects_of((statement,)).writes:
                self.writes.setdefault(buffer, []).append(self._time)

    def emit_fragment(self, fragment: Fragment, time: int) -> None:
        """Add statements whose tracing began at `time`."""
        self.add(PlainEntry(fragment, self.block, time))

    def add(self, entry: Entry) -> None:
        self.count_operation()
        entry.live, entry.stages = self.block.reachable, self.stage_marks
        self.block.entries.append(entry)
        self.provenance.define(entry)
        if not entry.pure:
            self.note_axes(entry.uses, entry.time)

    def note_axes(self, values: Sequence[Value], time: int) -> None:
        for axis in self.provenance.of_all(values).axes:
            self.stray_axes.setdefault(axis, time)

    def bundled(self, members: Sequence[Entry]) -> Bundle:
        bundle = Bundle(members)
        self.provenance.define_bundle(bundle)
        return bundle

    @contextmanager
    def inside(self, block: TraceBlock, given: Sequence[Variable] = ()) -> Iterator[TraceBlock]:
        """Trace into `block`, which defines the variables `given`, and then close it."""
        check_nesting(block.depth)
        outer = self.block, self.stage_marks
        self.block, self.stage_marks = block, ()
        try:
            if given:
                self.add(BlockStart(Fragment((), ()), block, self.now(), given=given))
            yield block
        finally:
            block.is_open = False
            self.block, self.stage_marks = outer

    def nested_block(self) -> TraceBlock:
        return TraceBlock(self.scope, self.block.depth + 1, self.block.reachable)

    def assembled(self, block: TraceBlock) -> Fragment:
        return assemble(block.entries, self.provenance)

    @contextmanager
    def exit_target(self, target: object) -> Iterator[None]:
        targets = self.scope.exit_targets
        targets.append(target)
        try:
            yield
        finally:
            targets.pop()

    @contextmanager
    def naming(self, handle: Handle) -> Iterator[None]:
        """Make what is named from here on a member of `handle` too."""
        self.handles.append(handle)
        try:
            yield
        finally:
            self.handles.pop()

    def register(self, name: str, member: object, *, is_chosen: bool = True) -> None:
        """A name that was not chosen, but taken from a Python variable, displaces no other."""
        for handle in self.handles:
            if is_chosen or name not in handle.members:
                handle.members[name] = member

    @contextmanager
    def parentheses(self) -> Iterator[int]:
        """Gives the time at which Python began on the arguments of the user's current call."""
        try:
            yield self.source.parentheses_opened(self.now())
        finally:
            self.source.parentheses_closed(self.now())

    def name_for(self, name: object, default: str) -> str:
        if name is not None and not isinstance(name, str):
            raise APIError(f"a name must be a string, and got {name!r}", "To give a type, write dtype=...")
        return name or self.source.assigned_name() or default

    def new_origin(self, name: str) -> Origin:
        self.scope.name_counts[name] += 1
        return *self.scope.origin, name, self.scope.name_counts[name]

    def dtype_for(self, dtype: object) -> DType:
        return self.settings.dtype if dtype is None else as_dtype(dtype)

    def warn_once(self, message: str, location: Location | None = None) -> None:
        warning = message, location or user_location()
        if self.held_warnings is not None:
            self.held_warnings.append(warning)
        elif warning not in self._warnings and not self.is_quiet:
            self._warnings.add(warning)
            warn(TraceWarning, *warning)

    def latest_name(self, thing: T) -> T:
        """The buffer, stage key or function that later rewrites have put in place of `thing`."""
        while thing in self.renamed:
            thing = self.renamed[thing]
        return thing


_CURRENT: ContextVar[Tracer] = ContextVar("hlsflow tracer")


def current() -> Tracer:
    tracer = _CURRENT.get(None)
    return tracer or replace_current(Tracer(Settings()))


def replace_current(tracer: Tracer) -> Tracer:
    _CURRENT.set(tracer)
    return tracer


@contextmanager
def tracing(tracer: Tracer) -> Iterator[None]:
    token = _CURRENT.set(tracer)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def builder() -> Builder:
    """Builds values that are blamed on the user's running line."""
    return Builder(user_location())


def init(init_dtype: DType | str = INT32, raise_assert_exception: bool = True) -> None:
    """Set the default type, and whether a failed `assert_` stops the run. Drop what was traced at top level."""
    stops = truth_of_switch(raise_assert_exception, "raise_assert_exception")
    tracer, settings = current(), Settings(as_dtype(init_dtype), stops)
    if tracer.arguments is None and tracer.block is tracer.root:
        replace_current(Tracer(settings))
    else:
        tracer.settings = settings


def default_dtype() -> DType:
    """The type that `init` set."""
    return current().settings.dtype
