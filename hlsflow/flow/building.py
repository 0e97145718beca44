"""`build`: from a schedule to source text, a project, or something that runs."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Literal, Never, Unpack, overload

from hlsflow.backends.runner import Runner, RunStatistics
from hlsflow.data.arguments import HostParameter, parameters_of, passing
from hlsflow.errors import APIError
from hlsflow.flow.options import BuildOptions, applying
from hlsflow.flow.targets import BACKENDS, CPU, HLS, lower, runner_for, source_targets, target_names
from hlsflow.schedule import Platform, Schedule
from hlsflow.support.choices import is_one_of
from hlsflow.support.recursion import deep_recursion


class Executable:
    """A built design. Call it as `f(*inputs, *outputs)`: it updates its arguments in place.

    Calls from several threads take turns. `cycles` and `fifo_peaks` are those of the reading thread's own last call,
    or of the last of all if it has made none.
    """

    def __init__(self, runner: Runner, parameters: Sequence[HostParameter]) -> None:
        self._runner = runner
        self._parameters = parameters
        self._latest = RunStatistics()
        self._of_thread = threading.local()

    def __call__(self, /, *arrays: object, **named: Never) -> None:
        for name in named:
            order = ", ".join(map(str, self._parameters))
            raise APIError(f"a design takes no array by name, and got {name}=", f"Pass them in this order: {order}.")
        with passing(self._parameters, arrays) as words:
            self._latest = self._of_thread.statistics = RunStatistics()
            self._latest = self._of_thread.statistics = self._runner.run(words)

    @property
    def _statistics(self) -> RunStatistics:
        return getattr(self._of_thread, "statistics", self._latest)

    @property
    def cycles(self) -> int | None:
        """Clock cycles of the last call, from `ap_start` to `ap_done`. Only co-simulation counts them."""
        return self._statistics.cycles

    @property
    def fifo_peaks(self) -> dict[str, int]:
        """The most words that each FIFO held in the last call. Only co-simulation measures them."""
        return dict(self._statistics.fifo_peaks)

    def __repr__(self) -> str:
        return f"<hlsflow design ({', '.join(map(str, self._parameters))})>"


@overload
def build(
    schedule: Schedule, target: Literal["vhls", "verilog"], name: str = "top", **options: Unpack[BuildOptions]
) -> str: ...
@overload
def build(
    schedule: Schedule,
    target: Literal["llvm", "csim", "cosim"] | None = None,
    name: str = "top",
    **options: Unpack[BuildOptions],
) -> Executable: ...
@overload
def build(
    schedule: Schedule, target: str | Platform, name: str = "top", **options: Unpack[BuildOptions]
) -> Executable | str: ...
@deep_recursion()
def build(
    schedule: Schedule, target: str | Platform | None = None, name: str = "top", **options: Unpack[BuildOptions]
) -> Executable | str:
    """Compile the design for one target.

    "llvm", the default, runs on the CPU; "csim" runs the compiled HLS C++; "cosim" runs the Verilog under cocotb.
    "vhls" and "verilog" give source text, whose top function or module is `name`. A `Platform` has its project
    written and gives the C simulation, or in the mode "debug" only gives the C++.

    The hardware takes `clock_mhz=100` and `device="ecp5"`. Its simulation takes `simulator="verilator"` or
    "icarus", `waves=` a file to record, and `stalls=` with `seed=` to pause streams at random. `max_cycles=` bounds a
    call on any target, and `self_check=True` has the compiler check its own work.
    """
    if isinstance(target, Platform):
        return _build_for_platform(schedule, target, target.top if name == "top" else name, options)
    target = CPU.name if target is None else target
    if is_one_of(target, ("ihls", "aocl")):
        raise APIError(
            f"the target {target!r} is Intel's HLS dialect, which hlsflow does not write",
            'For an Intel FPGA, build "verilog" and add it to a Quartus project. "vhls" gives C++ for Vitis.',
        )
    if not is_one_of(target, target_names()):
        remedy = f"Choose one of {', '.join(target_names())}, or an hcl.Platform."
        raise APIError(f"there is no target {target!r}", remedy)
    with applying({"name": name, **options}) as chosen:
        module = lower(schedule)
        if target not in BACKENDS:
            return source_targets()[target](module, chosen)
        return Executable(runner_for(module, target, chosen), parameters_of(schedule.original, schedule.program))


def _build_for_platform(schedule: Schedule, platform: Platform, name: str, options: BuildOptions) -> Executable | str:
    if is_one_of(platform.mode, ["debug"]):
        return build(schedule, "vhls", name, **options)
    from hlsflow.flow.exporting import export_project

    export_project(schedule, platform.project, name=name, part=platform.part, **options)
    return build(schedule, HLS.name, name, **options)
