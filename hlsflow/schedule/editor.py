"""The changing part of a schedule, which it shares with the views of its stages."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from hlsflow.errors import APIError, ScheduleError, TraceWarning, user_location, warn
from hlsflow.frontend.identity import KernelIdentity
from hlsflow.ir.passes import after_pass
from hlsflow.ir.statements import Body, For, Function, Loop, LoopKey, Program, Stage, StageKey, walk
from hlsflow.ir.storage import Buffer, Stream
from hlsflow.schedule.lookup import Lookup
from hlsflow.schedule.state import AppliedPrimitive, RecordedChoice, ScheduleState, buffers_of
from hlsflow.schedule.storage_rewrites import renamed, with_parameter
from hlsflow.schedule.trees import outermost_loops, path_to, replaced
from hlsflow.support.records import record
from hlsflow.support.recursion import deep_recursion


@record
class StageSite:
    """A stage, in one function that has it."""

    lookup: Lookup
    design: ScheduleState
    function: Function
    stage: Stage
    # The loops that the primitive has looked up.
    named: list[LoopKey]

    @property
    def body(self) -> Body:
        return self.function.body

    def loop(self, axis: object) -> Loop:
        loop = self.lookup.loop(self.design, self.function, self.stage, axis)
        self.named.append(loop.key)
        return loop

    def counted_loop(self, axis: object) -> For:
        loop = self.lookup.counted_loop(self.design, self.function, self.stage, axis)
        self.named.append(loop.key)
        return loop

    def sibling(self, key: StageKey, body: Body) -> Stage:
        """Another stage of this function, whose body is now `body`: that with this key, or else of its name."""
        namesakes = [stage for stage in walk(body) if isinstance(stage, Stage) and stage.key.name == key.name]
        if not namesakes:
            raise ScheduleError(
                f"{key.name} is not in the same function as {self.stage.key.name}", "Choose stages of one function."
            )
        return next((stage for stage in namesakes if stage.key is key), namesakes[-1])

    def buffer(self, buffer: Buffer) -> Buffer:
        found = self.design.alias_in(self.function, buffer)
        if found is None:
            raise ScheduleError(f"{self.stage.key.name} does not use {buffer.name}", "Pass a tensor that it does.")
        return found


class Editor:
    """Holds the design, and replaces it only when a primitive has run to its end."""

    def __init__(self, program: Program, kernel: KernelIdentity) -> None:
        self.lookup = Lookup(program, kernel)
        self.design = ScheduleState(program)
        self.sealed: Program | None = None
        self._warnings: tuple[tuple[type[Warning], str], ...] = ()

    @contextmanager
    def primitive(self, name: str) -> Iterator[None]:
        """A transaction. Its warnings are issued only if it succeeds."""
        if self.sealed:
            raise APIError(
                "the schedule has been lowered or built, and takes no more primitives",
                "Apply them before that, or create another schedule.",
            )
        before = self.design
        try:
            with deep_recursion():
                yield
                if self.design.program is not before.program:
                    after_pass(f"schedule.{name}", self.design.program)
            for category, message in dict.fromkeys(self._warnings):
                warn(category, message)
        except BaseException:
            self.design = before
            raise
        finally:
            self._warnings = ()

    def warn(self, category: type[Warning], message: str) -> None:
        self._warnings += ((category, message),)

    def choose(
        self,
        setting: Hashable,
        subject: str,
        value: str,
        inherited: str | None = None,
        advice: str = "",
        storage: Buffer | Stream | None = None,
    ) -> None:
        """Record the user's choice. The last one wins, with a warning if it overrides another.

        `inherited` is a value that no primitive gave to this very setting, as a loop has from one that was split.
        """
        earlier = self.design.choices.get(setting)
        old = earlier.value if earlier else inherited
        if old not in (None, value):
            source = f", chosen at {earlier.location}" if earlier else ""
            message = f"{subject} is now {value}, which overrides {old}{source}. Keep one of the two. {advice}"
            self.warn(TraceWarning, message.rstrip())
        self.design = replace(
            self.design, choices={**self.design.choices, setting: RecordedChoice(value, user_location(), storage)}
        )

    def consume(self, loops: list[For], primitive: str) -> None:
        """Note why these loops are gone, for the error that their axes now get."""
        reasons = {loop.key: f"the {primitive} at {user_location()} consumed it" for loop in loops}
        self.design = replace(self.design, consumed={**self.design.consumed, **reasons})

    def buffer(self, tensor: object) -> Buffer:
        """The buffer behind a tensor of this kernel."""
        return self.lookup.buffer(self.design, tensor)

    def rename(self, old: Buffer, new: Buffer) -> None:
        """Put `new`, which has the same shape, in place of `old`."""
        self.replace_buffer(old, new, lambda body: renamed(body, old, new))

    def replace_buffer(self, old: Buffer, new: Buffer, rewrite: Callable[[Body], Body]) -> None:
        """`rewrite` turns the body of each function that has `old` to `new`."""

        def changed(function: Function) -> Function:
            if old not in buffers_of(function):
                return function
            return replace(with_parameter(function, old, new), body=rewrite(function.body))

        self.design = self.design.rewritten(changed).succeeded({old: new})

    def change(self, key: StageKey, new_body: Callable[[StageSite], Body]) -> None:
        """Replace the body of each function that has this stage."""
        design, named = self.design, list[LoopKey]()
        new = design.with_stage_changed(key, lambda f, stage: new_body(StageSite(self.lookup, design, f, stage, named)))
        self.design = replace(new, applied=(*new.applied, AppliedPrimitive(user_location(), key, tuple(named))))

    def restructure(self, key: StageKey, new_body: Callable[[StageSite], Body]) -> None:
        """As `change`, for a primitive that decides the order of iterations. The stage's nests are marked as such."""
        self.change(key, lambda site: _marked_as_scheduled(new_body(site), site.stage.key))


def _marked_as_scheduled(body: Body, key: StageKey) -> Body:
    """One mark is enough for a nest: on the innermost loop around the stage, or else on the stage's outermost."""
    path = path_to(body, lambda stage: isinstance(stage, Stage) and stage.key is key)
    loops = [loop for loop in path if isinstance(loop, Loop)][-1:] or outermost_loops(path[-1:])
    return replaced(body, {loop: (replace(loop, is_scheduled=True),) for loop in loops if not loop.is_scheduled})
