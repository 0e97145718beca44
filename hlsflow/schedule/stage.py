"""The primitives of one stage: `s[B].split(...)` and its kin. A transformation is imported when it is first used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from hlsflow.errors import APIError, DTypeError, PerformanceWarning, ScheduleError, user_location
from hlsflow.frontend.handles import Axis, StageHandle, UnknownAttributeError, axis_name
from hlsflow.ir.operator_policy import (
    OPERATOR_KINDS,
    MultiplierBinding,
    MultiplierResource,
    OperatorLimit,
)
from hlsflow.ir.statements import Body, For, Loop, LoopKey, Stage, StageKey, walk
from hlsflow.ir.storage import Buffer
from hlsflow.schedule import directives
from hlsflow.schedule.directives import unrolling_text
from hlsflow.schedule.editor import Editor, StageSite
from hlsflow.schedule.operator_policies import bound, limited
from hlsflow.schedule.signatures import SignatureError, checked_call, checked_count, require_choice
from hlsflow.schedule.state import stages_of
from hlsflow.schedule.streaming.loop_tasks import overlap
from hlsflow.schedule.trees import replaced

WHERE_PRIMITIVES_ARE = (
    "Loops are scheduled by stage, as in s[stage].pipeline(axis), and tensors as in s.partition(A). "
    "Types are changed by a scheme, from hcl.create_scheme."
)


class UnknownKindError(SignatureError, ScheduleError):
    """A keyword of `limit` names no kind of operator."""


class StageSchedule:
    """What `s[stage]` gives. An axis is one of the stage's `.axis`, its number there, or one that a primitive gave."""

    def __init__(self, editor: Editor, key: StageKey) -> None:
        self._editor = editor
        self.key = key

    def __repr__(self) -> str:
        return f"<schedule of stage {self.key.name}>"

    @property
    def loops(self) -> list[Axis]:
        """The stage's loops as they are now, in the order in which `print(s)` shows them."""
        stages = (stage for function in self._editor.design.program.functions for stage in stages_of(function))
        own = tuple(stage for stage in stages if stage.key is self.key)[:1]
        loops = (loop for loop in walk(own) if isinstance(loop, Loop))
        return [self._axis(axis_name(loop), loop.key) for loop in loops]

    if not TYPE_CHECKING:  # A type checker would take every name for an attribute.

        def __getattr__(self, name: str) -> NoReturn:
            raise UnknownAttributeError(f"the schedule of a stage has no {name!r}", WHERE_PRIMITIVES_ARE)

    @checked_call
    def split(self, parent: object, factor: int | None = None, nparts: int | None = None) -> tuple[Axis, Axis]:
        """Make one loop two, `(outer, inner)`: the inner has `factor` trips, or the outer at most `nparts`."""
        from hlsflow.schedule.split import split, split_in_parts

        if (factor is None) == (nparts is None):
            raise APIError("split takes either a factor or nparts", "Give exactly one of them.")
        number = checked_count(factor, "a factor", 1) if nparts is None else checked_count(nparts, "nparts", 1)
        keys = LoopKey(), LoopKey()
        loops: list[For] = []

        def new_body(site: StageSite) -> Body:
            loops.append(loop := site.counted_loop(parent))
            return (split if nparts is None else split_in_parts)(site.body, loop, number, keys)

        with self._editor.primitive("split"):
            self._editor.restructure(self.key, new_body)
            self._editor.consume(loops, "split")
        name = loops[0].counter.name
        return self._axis(f"{name}_outer", keys[0]), self._axis(f"{name}_inner", keys[1])

    @checked_call
    def tile(self, x_parent: object, y_parent: object, x_factor: int, y_factor: int) -> tuple[Axis, Axis, Axis, Axis]:
        """Split two loops and nest the parts as xo, yo, xi, yi. Gives `(xo, xi, yo, yi)`."""
        with self._editor.primitive("tile"):
            x_outer, x_inner = self.split(x_parent, x_factor)
            y_outer, y_inner = self.split(y_parent, y_factor)
            self.reorder(x_outer, y_outer, x_inner, y_inner)
        return x_outer, x_inner, y_outer, y_inner

    @checked_call
    def reorder(self, *axes: object) -> None:
        """Let these loops take, in this order, the places that they hold."""
        from hlsflow.schedule.reorder import reorder

        def new_body(site: StageSite) -> Body:
            loops = list(map(site.counted_loop, axes))
            return reorder(site.body, loops, partial(self._editor.warn, PerformanceWarning))

        with self._editor.primitive("reorder"):
            if axes:
                self._editor.restructure(self.key, new_body)

    @checked_call
    def fission(self, axis: object) -> tuple[Axis, ...]:
        """Give each inner loop and each assignment in the loop's body a loop of its own, and give those in order."""
        from hlsflow.schedule.fission import fission

        keys: list[LoopKey] = []
        loops: list[For] = []

        def new_body(site: StageSite) -> Body:
            loops.append(loop := site.counted_loop(axis))
            parts = fission(loop, keys)
            return replaced(site.body, {loop: parts})

        with self._editor.primitive("fission"):
            self._editor.restructure(self.key, new_body)
        return tuple(self._axis(loops[0].counter.name, key) for key in keys)

    @checked_call
    def skew(self, outer: object, inner: object, factor: int = 1) -> None:
        """Start `inner` another `factor` steps later in each iteration of `outer`. `reorder` then gives wavefronts."""
        from hlsflow.schedule.skew import skew

        steps = checked_count(factor, "a skew factor", 0)
        with self._editor.primitive("skew"):
            self._editor.restructure(
                self.key, lambda site: skew(site.body, site.counted_loop(outer), site.counted_loop(inner), steps)
            )

    @checked_call
    def fuse(self, *axes: object) -> Axis:
        """Make adjacent loops, given outermost first, one."""
        from hlsflow.schedule.fuse import fuse, lost_directives

        if len(axes) < 2:
            raise APIError("fuse takes two loops or more", "Pass adjacent axes, outermost first.")
        key = LoopKey()
        loops: list[For] = []

        def new_body(site: StageSite) -> Body:
            loops.extend(map(site.counted_loop, axes))
            return fuse(site.body, loops[-len(axes) :], key)

        with self._editor.primitive("fuse"):
            self._editor.restructure(self.key, new_body)
            self._editor.consume(loops, "fuse")
            for message in lost_directives(loops[: len(axes)]):
                self._editor.warn(PerformanceWarning, message)
        return self._axis("_".join(loop.counter.name for loop in loops[: len(axes)]), key)

    @checked_call
    def unroll(self, var: object, factor: int = 0) -> None:
        """Give the hardware `factor` copies of the loop's body, or with 0 one for each trip."""
        copies = checked_count(factor, "an unroll factor", 0)
        loops: list[For] = []

        def new_body(site: StageSite) -> Body:
            loops.append(loop := site.counted_loop(var))
            return directives.unroll(site.body, loop, copies)

        with self._editor.primitive("unroll"):
            self._editor.change(self.key, new_body)
            for loop in loops:
                old = unrolling_text(loop.unroll) if loop.unroll != 1 else None
                self._editor.choose(("unroll", loop.key), loop.label, unrolling_text(copies), old)

    @checked_call
    def pipeline(self, var: object, initiation_interval: int = 1) -> None:
        """Start an iteration every `initiation_interval` cycles, unrolling the loops inside."""
        interval = checked_count(initiation_interval, "an initiation interval", 1)
        loops: list[Loop] = []

        def new_body(site: StageSite) -> Body:
            loops.append(loop := site.loop(var))
            return directives.pipeline(site.body, loop, interval)

        with self._editor.primitive("pipeline"):
            self._editor.change(self.key, new_body)
            for loop in loops:
                old = str(loop.pipeline) if loop.pipeline else None
                self._editor.choose(("pipeline", loop.key), f"the II of {loop.label}", str(interval), old)

    @checked_call
    def dataflow(self, axis: object) -> None:
        """Make tasks of the stages in the loop's body, and overlap successive iterations through ping-pong buffers."""
        loops: list[For] = []

        def new_body(site: StageSite) -> Body:
            loops.append(loop := site.counted_loop(axis))
            return overlap(site.body, loop)

        with self._editor.primitive("dataflow"):
            self._editor.change(self.key, new_body)
            for loop in loops:
                self._editor.choose(("dataflow", loop.key), loop.label, "dataflow")

    @checked_call
    def bind(self, *, mul: MultiplierResource) -> None:
        """Build the stage's products, those by constants too, of "dsp" blocks or of "logic"."""
        require_choice(mul, MultiplierResource, "resource for products named")
        with self._editor.primitive("bind"):
            self._steer(partial(bound, binding=MultiplierBinding(mul, self.key.name, user_location())))
            self._editor.choose(("bind", self.key), f"the binding of mul in {self.key.name}", repr(mul))

    @checked_call
    def limit(self, **instances: int) -> None:
        """Allow at most so many operators of each kind: mul, div, fadd, fmul, fdiv or fsqrt. The II rises to suit."""
        if not instances:
            raise APIError("limit was given no kind of operator", "Name one or more, as in limit(mul=8, fadd=2).")
        with self._editor.primitive("limit"):
            for kind, number in instances.items():
                if kind not in OPERATOR_KINDS:
                    kinds = ", ".join(OPERATOR_KINDS)
                    raise UnknownKindError(f"limit has no keyword {kind!r}", f"The kinds of operator are {kinds}.")
                most = checked_count(number, f"a limit on {kind}", 0)
                limit = OperatorLimit(kind, most, self.key.name, user_location())
                self._steer(partial(limited, limit=limit))
                self._editor.choose(("limit", self.key, kind), f"the limit on {kind} in {self.key.name}", str(most))

    @checked_call
    def parallel(self, var: object) -> None:
        """Accepted for HeteroCL's sake. It changes nothing, and warns of that."""
        self._ignore("parallel", var)

    @checked_call
    def vectorize(self, var: object) -> None:
        """Accepted for HeteroCL's sake. It changes nothing, and warns of that."""
        self._ignore("vectorize", var)

    @checked_call
    def compute_at(self, parent: StageSchedule, axis: object) -> None:
        """Compute this stage inside the loop `axis` of `parent`, and shrink its tensor to what an iteration reads."""
        from hlsflow.schedule.compute_at import compute_at

        shrunk: dict[Buffer, Buffer] = {}
        host = stage_key(parent, self._editor)

        def new_body(site: StageSite) -> Body:
            loop = replace(site, stage=site.sibling(host, site.body)).loop(axis)
            output = site.stage.key.output and site.design.buffer_in(site.function, site.stage.key.output)
            body, replacements = compute_at(site.body, site.stage, output, loop)
            shrunk.update(replacements)
            return body

        with self._editor.primitive("compute_at"):
            self._editor.restructure(self.key, new_body)
            self._editor.design = self._editor.design.succeeded(shrunk)

    def _steer(self, change: Callable[[Stage], Stage]) -> None:
        self._editor.change(self.key, lambda site: replaced(site.body, {site.stage: (change(site.stage),)}))

    def _ignore(self, primitive: str, axis: object) -> None:
        with self._editor.primitive(primitive):
            design = self._editor.design
            self._editor.change(self.key, lambda site: site.body if site.loop(axis) else ())
            self._editor.design = design  # That only checked the axis.
            self._editor.warn(
                PerformanceWarning,
                f"{primitive} has no effect. To run iterations side by side in hardware, use unroll.",
            )

    def _axis(self, name: str, key: LoopKey) -> Axis:
        return Axis(name, key, frozenset({self.key.name}), {self._editor.lookup.kernel})


def stage_key(parent: object, editor: Editor) -> StageKey:
    """The stage of `editor` that `parent` stands for. It may come from another schedule of the same kernel."""
    if not isinstance(parent, StageSchedule):
        raise DTypeError(f"a value of type {type(parent).__name__} is not a stage's schedule", "Pass s[kernel.NAME].")
    if parent._editor is editor:
        return parent.key
    handle = StageHandle(parent.key)
    handle.traced_in.add(parent._editor.lookup.kernel)
    return editor.lookup.key_of(handle)
