"""What a function or a loop consists of: its FSM states, its nets, and the instances below it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from hlsflow.backends.rtl.control.fsm import ScheduledFunction, SetupState, State, successors
from hlsflow.backends.rtl.control.fsm_printer import FsmPrinter
from hlsflow.backends.rtl.control.instances import instances_in
from hlsflow.backends.rtl.emit.callees import Wired
from hlsflow.backends.rtl.emit.cells import Register, Wire
from hlsflow.backends.rtl.emit.core import WiredDesign
from hlsflow.backends.rtl.emit.signals import Net

OPERATOR_KINDS = ("mul", "div", "fadd", "fmul", "fdiv", "fsqrt")


def operator_kind(wired: Wired, design: WiredDesign) -> str | None:
    function = wired.module.function
    stem = re.split(r"[\d_]", function.name)[0]
    return stem if function in design.scheduled.library.units and stem in OPERATOR_KINDS else None


def nets_by_state(wired: Wired) -> dict[State, list[str]]:
    """The nets under each state's heading, and the registers that they write."""
    titles = {f"State {name}": state for state, name in FsmPrinter(wired.module).names.items()}
    homes: dict[Net, State] = {}
    state, registers = None, []
    for section in wired.netlist.sections:
        state = titles.get(section.title.partition(":")[0]) if section.is_heading else state
        for cell in section.cells:
            if state and isinstance(cell, Wire | Register):
                homes[cell.net] = state
            elif isinstance(cell, Register):
                registers.append(cell)
    nets = defaultdict(list)
    for net, home in homes.items():
        nets[home].append(net.name)
    for register in registers:
        for writer in {homes[net] for when, _ in register.writes for net, _ in when.reads if net in homes}:
            nets[writer].append(register.net.name)
    return nets


def loop_states(module: ScheduledFunction) -> Iterator[list[State]]:
    """The states of each of `module.loops`, with those of the loops inside it."""
    heads = defaultdict(list)
    predecessors = defaultdict(list)
    for state in reversed(module.states):
        if isinstance(state, SetupState) and state.head_of:
            heads[state.head_of.label, state.head_of.location].append(state)
        for following in successors(state):
            predecessors[following].append(state)
    for plan in module.loops:
        if plan.pipeline:
            yield [plan.pipeline]
        elif alike := heads[plan.name, plan.location]:
            yield _natural_loop(alike.pop(), module.entry, predecessors)
        else:
            yield []


def _natural_loop(head: State, entry: State, predecessors: dict[State, list[State]]) -> list[State]:
    """The states that `head` dominates, and that lead back to it."""
    undominated, pending = set[State](), [entry]
    while pending:
        if (state := pending.pop()) is not head and state not in undominated:
            undominated.add(state)
            pending += successors(state)
    body: dict[State, None] = {}
    pending = [head]
    while pending:
        if (state := pending.pop()) not in undominated and state not in body:
            body[state] = None
            pending += predecessors[state]
    return list(body)


def called_from(states: Iterable[State], wired: Wired) -> list[Wired]:
    """The module of each instance that those states of `wired` use, and that was not swept away as dead."""
    wanted = Counter(instances_in(states, wired.module.units))
    found = []
    for callee in wired.callees.values():
        if wanted[callee.module]:
            wanted[callee.module] -= 1
            found.append(callee)
    return found
