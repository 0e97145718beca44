"""Turns the plans of an allocation into primitives."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from hlsflow.analysis.effects import effects_of
from hlsflow.analysis.operator_usage import possible_kinds, unavoidable_operation
from hlsflow.errors import HCLValueError, ScheduleError
from hlsflow.flow.autoscheduling.allocation import PlanAssignment
from hlsflow.flow.autoscheduling.memories import given_banks
from hlsflow.flow.autoscheduling.nests import Freedom, unrolled_copies
from hlsflow.flow.autoscheduling.pins import ArgumentPins
from hlsflow.flow.autoscheduling.plans import LocalCopy, NestPlan
from hlsflow.flow.autoscheduling.script import ScriptWriter, loop_name, outermost_stage, quoted
from hlsflow.flow.autoscheduling.unrollings import keeps_order
from hlsflow.ir.operator_policy import NO_POLICY, OperatorPolicy
from hlsflow.ir.statements import For, Load, LoopKey, Stage, Statement, Store, walk
from hlsflow.ir.storage import Buffer
from hlsflow.ir.values import variables_in
from hlsflow.schedule.addressing import name_of, tensors
from hlsflow.schedule.trees import outermost_loops


class RefusedPlanError(Exception):
    """A primitive would not do what the model planned."""

    def __init__(self, plan: NestPlan) -> None:
        self.plan = plan


def realised(base: ScriptWriter, allocation: PlanAssignment, overlaps_copies: bool = False) -> ScriptWriter:
    script = base.fork()
    script.paragraph("Banks, for the accesses that share a cycle.")
    for buffer, (banks, _, _) in allocation.memories.items():
        if banks != given_banks(buffer):
            script.partition(script.tensor(buffer), buffer.shape, banks)
    for plan in allocation.plans:
        try:
            if plan.nest.freedom is not Freedom.NONE:
                _NestWriter(script, plan).write(overlaps_copies)
        except (ScheduleError, HCLValueError):
            raise RefusedPlanError(plan) from None
    return script


def title_of(script: ScriptWriter, plan: NestPlan) -> str:
    stage = outermost_stage(script.program, plan.nest.key)
    return name_of(stage) if isinstance(stage, Stage) else f"The nest {name_of(stage)}"


def description(plan: NestPlan) -> str:
    unrolled = [
        f"{factor} of {loop_name(loop)}"
        for factor, loop in zip(plan.factors, plan.nest.loops, strict=True)
        if factor > 1
    ]
    pace = "a cycle" if plan.ii == 1 else f"in {plan.ii} cycles, because of {plan.limit.cause}"
    whole = (
        "one iteration" if unrolled_copies(plan.nest.loops[-1].body) == 1 else "one iteration, with its inner loops,"
    )
    return f"{' by '.join(unrolled) or whole} {pace}" if plan.order else "unrolled fully"


class _NestWriter:
    def __init__(self, script: ScriptWriter, plan: NestPlan) -> None:
        self._script, self._plan, self._nest = script, plan, plan.nest

    def write(self, overlaps_copies: bool) -> None:
        script, plan, nest = self._script, self._plan, self._nest
        is_plain = unrolled_copies(nest.loops[-1].body) == 1
        if plan.is_as_written and is_plain and not plan.limit.saves_operators:
            return
        script.paragraph(f"{title_of(script, plan)}: {description(plan)}.")
        stage, known = script.stage(nest.key), _lineage(script)
        names = script.loops([loop.key for loop in nest.loops])
        outer, inner = dict(enumerate(names)), dict[int, str]()
        for n, (name, factor) in enumerate(zip(names, plan.factors, strict=True)):
            if n not in plan.order:
                inner[n] = outer.pop(n)
            elif factor > 1:
                outer[n], inner[n] = script.run(f"{stage}.split({name}, {factor})", f"{name}_outer", f"{name}_inner")
        loops = [outer[n] for n in plan.order]
        if plan.order != tuple(sorted(plan.order)) or not keeps_order(plan.factors, nest.trips):
            script.run(f"{stage}.reorder({', '.join([*loops, *inner.values()])})")
        if loops:
            script.run(f"{stage}.pipeline({loops[-1]}{f', {plan.ii}' if plan.ii > 1 else ''})")
            self._bank_accumulators(script.loop_key(loops[-1]), known)
        else:
            for loop in walk(nest.loops[:1]):
                if isinstance(loop, For) and loop.unroll:
                    script.run(f"{stage}.unroll({script.loops([loop.key])[0]})")
        hosts = dict(enumerate(loops))
        for copy in sorted(plan.copies, key=lambda copy: -copy.level):
            if copy.level not in hosts:
                hosts[-1], _ = script.run(f"{stage}.split({loops[0]}, nparts=1)", "once", "_")
            self._copy(stage, copy, hosts[copy.level])
        if overlaps_copies and (level := max((copy.level for copy in plan.copies), default=-1)) >= 0:
            script.run(f"{stage}.dataflow({hosts[level]})")

    def _bank_accumulators(self, pipelined: LoopKey, known: Iterable[Buffer]) -> None:
        """`reorder` has given a scalar a dimension for each loop that moved inside it. The unrolled ones need banks."""
        script = self._script
        loop = script.loop(pipelined)
        unrolled = {each.counter for each in walk(loop.body) if isinstance(each, For)}
        accesses = {each.buffer: each for each in walk(loop.body) if isinstance(each, Load | Store)}
        for buffer, access in accesses.items():
            if buffer.shape and script.first(buffer) not in known:
                is_unrolled = [{*variables_in([index])} <= unrolled for index in access.indices]
                banks = [extent if flag else 1 for extent, flag in zip(buffer.shape, is_unrolled, strict=True)]
                if math.prod(banks) > 1:
                    (name,) = script.run(script.tensor(buffer), buffer.name)
                    script.partition(name, buffer.shape, banks)

    def _copy(self, stage: str, copy: LocalCopy, host: str) -> None:
        script, title = self._script, f"{copy.buffer.name}_tile"
        before = {loop.key for loop in outermost_loops(script.loop(script.loop_key(host)).body)}
        (name,) = script.run(f"s.buffer_at({script.tensor(copy.buffer)}, {stage}, {host}, {quoted(title)})", title)
        script.partition(name, script.shape_of(name), copy.banks)
        transfers = [
            loop for loop in outermost_loops(script.loop(script.loop_key(host)).body) if loop.key not in before
        ]
        for transfer in transfers if copy.width > 1 else ():
            innermost = [loop for loop in walk((transfer,)) if isinstance(loop, For)][-1]
            script.run(f"{stage}.unroll({script.loops([innermost.key])[0]}, {copy.width})")


def _lineage(script: ScriptWriter) -> set[Buffer]:
    return set(map(script.first, tensors(script.program)))


def with_tasks(script: ScriptWriter) -> ScriptWriter:
    script.paragraph("The stages run at once, and pass their results on through FIFOs.")
    for port in (argument for argument in script.program.tensor_arguments if argument.protocol in ("axis", "fifo")):
        stages = outermost_stages(script, in_callees=False)
        readers = [address for address, stage in stages.items() if port in effects_of((stage,)).reads]
        for reader in readers if len(readers) > 1 else ():
            script.run(f"s.to({script.tensor(port)}, {reader})")
    script.run("s.dataflow()")
    return script


def with_ports_kept(script: ScriptWriter, kept: Mapping[str, ArgumentPins]) -> ScriptWriter:
    """Without this, an argument would have as many ports as its new schedule happens to use."""
    script.paragraph("The arguments keep their ports.")
    for argument in script.program.tensor_arguments if script.lines else ():
        if (pins := kept.get(argument.name)) and pins.are_alike and not argument.ports:
            script.run(f's.interface({script.tensor(argument)}, "memory", ports={pins.count})')
    return script


def with_planned_limits(base: ScriptWriter, structure: ScriptWriter, allocation: PlanAssignment) -> ScriptWriter:
    """Holds each stage to the operators of its plans, where the generator would spend more to save logic or cycles."""
    planned: dict[str, Counter[str]] = defaultdict(Counter)
    for plan in allocation.plans:
        counts: Counter[str] = Counter()
        for unit, instances in plan.units.items():
            counts[unit.kind] += instances
        planned[structure.stage_address(plan.nest.key)] |= counts
    script = base.fork()
    script.paragraph("No stage takes more operators than its share.")
    for address, stage in outermost_stages(script).items():
        _limit(script, address, stage, planned[address])
    return script


def with_fewest_operators(script: ScriptWriter) -> ScriptWriter:
    script.paragraph("One operator of each kind.")
    for address, stage in outermost_stages(script).items():
        _limit(script, address, stage, Counter())
    return script


def with_products_in_logic(script: ScriptWriter) -> ScriptWriter:
    script.paragraph("The budget has too few DSPs for a multiplier.")
    for address, stage in outermost_stages(script).items():
        if {"mul", "fmul"} & possible_kinds((stage,)) and not _policy(stage).mul:
            script.run(f'{address}.bind(mul="logic")')
    return script


def outermost_stages(script: ScriptWriter, in_callees: bool = True) -> dict[str, Statement]:
    functions = script.program.functions if in_callees else [script.program.top]
    keys = [loop.key for function in functions for loop in outermost_loops(function.body)]
    return {script.stage_address(key): outermost_stage(script.program, key) for key in keys}


def _policy(stage: Statement) -> OperatorPolicy:
    return stage.operators if isinstance(stage, Stage) else NO_POLICY


def _limit(script: ScriptWriter, address: str, stage: Statement, counts: Counter[str]) -> None:
    """A kind that no plan has, such as a product by a constant, gets no operator if it can do without."""
    kinds = possible_kinds((stage,)) & {"mul", "fmul", "fadd"} - {limit.kind for limit in _policy(stage).limits}
    least = {kind: int(kind != "mul" or unavoidable_operation((stage,), kind) is not None) for kind in sorted(kinds)}
    if least:
        script.run(f"{address}.limit({', '.join(f'{kind}={max(counts[kind], n)}' for kind, n in least.items())})")
