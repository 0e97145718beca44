"""Runs a program on the back ends, and compares each with the oracle."""

import io
import itertools
import math
import random
import re
import runpy
import tempfile
import traceback
import warnings
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import hlsflow as hcl
from hlsflow.backends.rtl import wired_design
from hlsflow.backends.rtl.interface import MemoryBank
from hlsflow.backends.runner import ReplayingRunner, discard
from hlsflow.flow.estimation import estimate_of
from hlsflow.flow.options import Options
from hlsflow.flow.targets import core_of, runner_for
from hlsflow.flow.verification.trial import Trial
from hlsflow.ir.statements import Loop, Stage, walk
from hlsflow.sim.cosim import lint
from hlsflow.support.recursion import deep_recursion
from hlsflow.support.words import integers_from_words, words_from_integers
from tests.fuzz.oracle import UndefinedError, outcomes_in_python, outcomes_of, words_sent_by

BACKENDS = ("llvm", "csim", "cosim")
# "optimised" is the CPU at the level that only long-running kernels get otherwise, and "lint" is Verilator's.
# "autoschedule" lets the auto-scheduler go on from the program's own schedule, and runs the result on the CPU.
CHECKS = (*BACKENDS, "optimised", "lint", "autoschedule")
MAX_CYCLES = 300_000
# A schedule may ask to unroll a loop whose trips only the data bound. The hardware generator rightly refuses that.
_PAST_THE_LIMIT = "HCLNotImplementedError unrolling loop"
# A script may feed a variable back so that no type is sure to hold it. That is rightly refused too.
_NEEDS_ANNOTATION = "_UntypedError"
_STEERING = re.compile(r"\b(bind|bound|limit|ports?)\b")


class Failure(NamedTuple):
    """`check` is one of `CHECKS`, or "design" for all before them. Two failures of one `kind` are alike."""

    check: str
    kind: str
    details: str

    def __str__(self):
        return f"{self.check}: {self.kind}\n{self.details}"


class _FailedError(Exception):
    pass


def failure_of(source, checks=BACKENDS, tally=None):
    """The first way in which the compiler fails on this program, or None. `tally` counts the checks that it passed."""
    tally = Counter() if tally is None else tally
    with tempfile.TemporaryDirectory(prefix="hlsflow-fuzz-") as folder, warnings.catch_warnings(), deep_recursion():
        warnings.simplefilter("ignore")
        # A program on ports has no outcome until a back end says what its polls found.
        oracle = outcomes_in_python if "@hcl.script" in source else outcomes_of
        outcomes = partial(words_sent_by, source) if "\nPORTS = " in source else oracle(source)
        (path := Path(folder, "program.py")).write_text(source)  # The tracer reads the lines that it runs.
        try:
            with _blaming("design"):
                program = runpy.run_path(str(path))
                module = _lowered(program)
            options = Options(simulator="icarus", **program["OPTIONS"])
            if module.program.has_polls and checks:  # The C++ keeps no record, so it needs one to replay.
                checks = list(dict.fromkeys(["llvm", *sorted(checks, key=lambda check: check == "csim")]))
            for check in checks:
                with _blaming(check):
                    if check == "lint":
                        _lint(*_wired(module, options, program, tally), options)
                    elif check == "optimised":
                        with mock.patch("hlsflow.backends.cpu.runner._RUNS_WORTH_OPTIMISING", -1):
                            _compare(runner_for(module, "llvm", options), program, outcomes)
                    elif check == "autoschedule":
                        if schedule := _autoscheduled(program, random.Random(source), tally):
                            _compare(runner_for(hcl.lower(schedule), "llvm", options), program, outcomes)
                    elif check == "cosim":
                        tally["took the estimated cycles"] += _cosimulate(
                            *_wired(module, options, program, tally), options, program, outcomes
                        )
                    else:
                        _compare(runner_for(module, check, options), program, outcomes)
                tally[f"passed {check}"] += 1
            tally.update(f"scheduled with {name}" for name in program["APPLIED"])
        except _FailedError as failed:
            if failed.args[0].kind.startswith(_PAST_THE_LIMIT):
                tally["skipped as too large to unroll"] += 1
            elif failed.args[0].kind.startswith(_NEEDS_ANNOTATION):
                tally["skipped as needing an annotation"] += 1
            else:
                return failed.args[0]
    return None


def _lowered(program):
    schedule = program["design"]()
    for left_out in ({"steered": False}, {"streams": False}, {"steered": False, "streams": False}):
        try:
            return hcl.lower(schedule)
        except hcl.ScheduleError:  # Tasks, ports and some bindings are refused only now.
            program["APPLIED"].clear()
            schedule = program["design"](**left_out)
    return hcl.lower(schedule)


def _autoscheduled(program, rng, tally):
    """The design after a search under a random budget, which it must keep. None if it has no hardware to start from."""
    target = {name: value for name, value in program["OPTIONS"].items() if name in ("clock_mhz", "device")}
    target["sizes"] = _sizes(program) or None
    schedule = program["design"](steered=False)
    try:
        before = hcl.estimate(schedule, **target)
    except (hcl.ScheduleError, hcl.HCLNotImplementedError):
        return None
    had = {"multipliers": max(before.multipliers, before.operators["fadd"]), "luts": before.luts, "dsps": before.dsps}
    budget = {name: round(rng.choice([0.9, 1, 2, 3, 4]) * (used + 1)) for name, used in had.items()}
    try:
        result = hcl.autoschedule(schedule, bank_arguments=rng.random() < 0.7, **budget, **target)
    except hcl.BudgetError:
        if all(had[name] <= most for name, most in budget.items()):
            raise
        tally["refused a budget"] += 1
        return None
    after = hcl.estimate(schedule, **target)
    if over := [name for name, most in budget.items() if getattr(after, name) > most]:
        raise _WrongError("over budget", f"{over} of {budget}\n{result.script}")
    if all(had[name] <= most for name, most in budget.items()) and (after.cycles or 0) > (before.cycles or math.inf):
        raise _WrongError("slower", f"the search turns {before.cycles} cycles into {after.cycles}\n{result.script}")
    exec(result.script, {"s": (again := program["design"](steered=False)), "kernel": program["kernel"], "hcl": hcl})
    if str(again) != str(schedule):
        raise _WrongError("another design", result.script)
    tally["changed by the auto-scheduler"] += "\n\n" in result.script
    return schedule


def _wired(module, options, program, tally):
    """The module and its hardware. If the device refuses a binding or a limit at its line, all are left out."""
    try:
        return module, wired_design(module.mlir, options.name, options.clock_mhz, options.device)
    except (hcl.ScheduleError, hcl.HCLNotImplementedError) as error:
        if not (error.location and _STEERING.search(error.cause) and Path(error.location.file).name == "program.py"):
            raise
    tally["built without a refused binding or limit"] += 1
    module = _lowered(program | {"design": lambda **left_out: program["design"](**left_out | {"steered": False})})
    return module, wired_design(module.mlir, options.name, options.clock_mhz, options.device)


@contextmanager
def _blaming(check):
    try:
        yield
    except _WrongError as wrong:
        raise _FailedError(Failure(check, *wrong.args)) from None
    except UndefinedError:
        raise
    except Exception as error:
        if isinstance(error, hcl.HCLError):
            kind = re.sub(r"\w*\d\w*|\b[A-D]\b|-", "", error.cause.splitlines()[0])[:50]
        else:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"in {Path(frame.filename).name}, {frame.name}"
        raise _FailedError(Failure(check, f"{type(error).__name__} {kind}", traceback.format_exc(-8))) from None


class _WrongError(Exception):
    pass


def _compare(runner, program, outcomes):
    """Make the calls with no reset between them, and give the cycles of each, if the back end counts them."""
    if "PORTS" in program:
        return _compare_ports(runner, program, outcomes)
    cycles = []
    try:
        for number, (call, outcome) in enumerate(zip(program["CALLS"], outcomes, strict=True)):
            names = [*program["ARGUMENTS"], *(f"result {n}" for n in range(len(outcome.dtypes) - len(call)))]
            arguments = [
                words_from_integers(call.get(name, [0] * len(patterns)), dtype.bits)
                for name, dtype, patterns in zip(names, outcome.dtypes, outcome.patterns, strict=True)
            ]
            printed, sizes = io.StringIO(), [words_from_integers([n], 32) for n in _sizes(program).values()]
            statistics = runner.run([*arguments, *sizes], printed.write)
            for name, words, dtype, wanted in zip(names, arguments, outcome.dtypes, outcome.patterns, strict=True):
                got = integers_from_words(words)
                if dtype.kind == "float":
                    got = [dtype.pattern(dtype.from_pattern(pattern)) for pattern in got]
                if got != wanted:
                    raise _WrongError("wrong result", f"call {number} leaves in {name}\n{_differences(got, wanted)}")
            for got, wanted in itertools.zip_longest(printed.getvalue().splitlines(), outcome.printed.splitlines()):
                if got != wanted:
                    raise _WrongError("wrong result", f"call {number} prints {got!r}, not {wanted!r}")
            cycles += filter(None, [statistics.cycles])
    finally:
        runner.close()
    return cycles


def _sizes(program):
    """The value of each dim, in the order in which a back end takes them."""
    return dict(sorted((f"n{extent}", extent) for extent in program.get("DIMS", ())))


def _compare_ports(runner, program, words_sent):
    """One call, until the input has run out. A back end with no timing replays the polls of the one before it."""
    dtypes = {name: dtype for name, (_, dtype) in program["ARGUMENTS"].items()} | program["PORTS"]
    arguments = [words_from_integers(program["CALL"].get(name, []), dtype.bits) for name, dtype in dtypes.items()]
    with closing(runner):
        if (record := program.get("record")) and isinstance(runner, ReplayingRunner):
            runner.replay(record)
        record = program["record"] = runner.run(arguments).polls or record
    sent = dict(zip(dtypes, arguments, strict=True))
    for name, port in words_sent(record.answers if record else {}).items():
        got, wanted = [port.with_one_nan(word) for word in integers_from_words(sent[name])], list(port.words)
        if len(got) != len(wanted):
            raise _WrongError("wrong result", f"{name} gets {len(got)} words, not {len(wanted)}")
        if got != wanted:
            raise _WrongError("wrong result", f"{name} gets\n{_differences(got, wanted)}")
    return []


def _differences(got, wanted):
    wrong = [f"element {n}: {a}, not {b}" for n, (a, b) in enumerate(zip(got, wanted, strict=True)) if a != b]
    return "\n".join([*wrong[:12], f"{len(wrong)} of {len(got)} differ"])


def _cosimulate(module, wired, options, program, outcomes):
    """Whether there was also an estimate of the cycles to check."""
    # Scheduling is most of the cost.
    with mock.patch("hlsflow.backends.rtl.generate.wired_design", return_value=wired):
        cycles = _compare(runner_for(module, "cosim", replace(options, max_cycles=MAX_CYCLES)), program, outcomes)
        if any(argument.ports for argument in module.program.tensor_arguments):
            _check_ports(module.program, core_of(module, options))
    estimate = estimate_of(wired, _sizes(program))
    _check_limits(module.program, estimate)
    if estimate.rewrites:
        plain = wired_design(module.mlir, options.name, options.clock_mhz, options.device, False)
        _check_rewrites(wired, plain, [] if options.stalls else cycles)
        program["APPLIED"].update(f"automatic {rewrite.kind}" for rewrite in estimate.rewrites)
    if "RUNS" in program:
        return _check_interval(wired, estimate, options, program)
    estimated = None if options.stalls else estimate.cycles
    if estimated is not None and set(cycles) != {estimated}:
        raise _WrongError("wrong estimate", f"{estimated} cycles were estimated, and the calls took {cycles}")
    return estimated is not None


def _check_interval(wired, estimate, options, program):
    """Runs that follow each other at once must equal those of the CPU, which the oracle has checked."""
    arguments = program["ARGUMENTS"].items()
    inputs = [
        hcl.Array(words_from_integers(program["CALLS"][0][name], dtype.bits), shape, dtype)
        for name, (shape, dtype) in arguments
    ]
    chosen = {"simulator": "icarus", "max_cycles": MAX_CYCLES, **program["OPTIONS"]}
    with mock.patch("hlsflow.backends.rtl.generate.wired_design", return_value=wired):
        trial = Trial(program["design"](), inputs, sink=discard)
        trial.repeat(program["RUNS"], ["cosim"], Options(**chosen))
        measured = trial.verify(["cosim"], Options(**chosen)).interval
    estimated = None if options.stalls else estimate.interval
    # The estimate is of the steady state, which FIFOs that fill slowly may not have reached.
    slack = 0.1 * ("FIFOs" in (estimate.interval_limit or ""))
    if estimated is not None and abs(measured - estimated) > slack * estimated:
        raise _WrongError("wrong interval", f"{estimated} cycles were estimated, and {measured} measured")
    return estimated is not None


def _check_rewrites(rewritten, plain, measured):
    pins = [{(net.name, net.bits) for net in each.top.netlist.ports} for each in (rewritten, plain)]
    if pins[0] != pins[1]:
        raise _WrongError("other pins", f"the loop rewrites add or remove {pins[0] ^ pins[1]}")
    after, before = (estimate_of(each).cycles for each in (rewritten, plain))
    if before is None:
        return
    if after is None and any(rewrite.kind == "interlock" for rewrite in rewritten.rewrites):
        # Data now decide. An iteration that stalls takes up to three cycles more, and took at least two.
        after, before = max(measured, default=0), 2.5 * before
    if after is None or after > before:
        raise _WrongError("slower", f"the loop rewrites give {after} cycles, and may give {before}")


def _check_ports(program, core):
    for asked, argument in zip(program.arguments, core.arguments, strict=True):
        counts = {len(bank.ports) for bank in argument.banks if isinstance(bank, MemoryBank)}
        if asked.ports and counts - {asked.ports}:
            raise _WrongError("wrong port count", f"{asked.name} was given {asked.ports}, and its banks have {counts}")


def _check_limits(program, estimate):
    """A loop is known by its line, so those that share one with a loop outside the stage are not judged."""
    statements = [statement for function in program.functions for statement in walk(function.body)]
    lines = Counter(loop.location for loop in statements if isinstance(loop, Loop))
    for stage in (each for each in statements if isinstance(each, Stage) and each.operators.limits):
        own = Counter(loop.location for loop in walk(stage.body) if isinstance(loop, Loop))
        loops = [loop for f in estimate.functions for loop in f.loops if own[loop.location] == lines[loop.location] > 0]
        for loop, limit in itertools.product(loops, stage.operators.limits):
            if (count := loop.operators[limit.kind]) > limit.instances:
                details = f"{loop.name} has {count} of {limit.kind}, and {limit.stage} allows {limit.instances}"
                raise _WrongError("limit exceeded", details)


def _lint(module, wired, options):
    with mock.patch("hlsflow.backends.rtl.generate.wired_design", return_value=wired):
        core = core_of(module, options)
    if findings := lint(core):
        raise _WrongError(findings[0].split(":")[0], "\n".join(findings))
