"""Plants faults in a copy of the compiler, one at a time, and tells how many designs the fuzzers need for each.

The compiler's self-checks are off, so only a wrong result can tell.
"""

import argparse
import os
import shutil
import string
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
FUZZERS = {
    "run": "program",
    "expressions": "design of expressions",
    "nests": "program of nests",
    "stencils": "program of stencils",
}
EXPRESSIONS = 500


class Fault(NamedTuple):
    """`check` is the cheapest back end that `file` serves, and `fuzzer` a command of `fuzz.py`."""

    effect: str
    check: str
    file: str
    right: str
    wrong: str
    fuzzer: str = "run"


FAULTS = [
    Fault("a signed <= becomes <", "llvm", "lowering/arithmetic.py", "CmpIPredicate.sle", "CmpIPredicate.slt"),
    Fault(
        "a shift may be as long as its operand is wide",
        "llvm",
        "lowering/arithmetic.py",
        "native_bits(value.operands[1].range.high + 1)",
        "native_bits(value.operands[1].range.high)",
    ),
    Fault(
        "the end of a loop cancels a return",
        "llvm",
        "lowering/exits.py",
        "SelectOp(self.at_most(kind),",
        "SelectOp(self.at_most(ExitKind.RETURN),",
    ),
    Fault("a split runs one trip too many", "llvm", "schedule/split.py", "build.lt(index,", "build.le(index,"),
    Fault(
        "a carried dependence is one iteration too long",
        "cosim",
        "backends/rtl/scheduling/dependences.py",
        "max(distance, least)",
        "max(distance + 1, least)",
    ),
    Fault(
        "a write does not wait for the exit before it",
        "cosim",
        "backends/rtl/scheduling/dependences.py",
        "Write | StreamAccess | Display",
        "StreamAccess | Display",
    ),
    Fault(
        "a right shift takes too few bits",
        "csim",
        "backends/hls/expressions/operators.py",
        "else bits + y.range.high",
        "else bits",
        "expressions",
    ),
    Fault(
        "the opposite of <= is >=",
        "csim",
        "backends/hls/expressions/tree.py",
        '"<=": ">",',
        '"<=": ">=",',
        "expressions",
    ),
    Fault("a variable right shift drops the sign", "cosim", "backends/rtl/emit/operations.py", ") >>> {", ") >> {"),
    Fault(
        "an iteration that waits for input also moves on",
        "cosim",
        "backends/rtl/emit/stages.py",
        "entering = self.fires(stage - 1)",
        "entering = self.valid[stage - 1]",
    ),
    Fault(
        "a wrap is left out where one more bit is needed",
        "csim",
        "backends/hls/expressions/operators.py",
        "expression if expression.valid >= bits else",
        "expression if expression.valid >= bits - 1 else",
    ),
    Fault(
        "a wrap is left out where the exact value is needed",
        "csim",
        "backends/hls/expressions/operators.py",
        "expression.type.bits and expression.type.holds(value.range)",
        "value.type.bits",
    ),
    Fault("a signed remainder is unsigned", "llvm", "lowering/arithmetic.py", "arith.RemSIOp", "arith.RemUIOp"),
    Fault(
        "a register is read in the cycle that writes it",
        "cosim",
        "backends/rtl/scheduling/dependences.py",
        "Edge(update, fetch, 1, 1,",
        "Edge(update, fetch, 0, 1,",
    ),
    Fault(
        "the last true arm of a long chain wins",
        "cosim",
        "backends/rtl/graph/select_trees.py",
        "(*early, late.value)",
        "(*late, early.value)",
    ),
    Fault(
        "a sum is trusted in bits where one operand is not",
        "csim",
        "backends/hls/expressions/operators.py",
        "b.type), min(a.valid, b.valid)",
        "b.type), max(a.valid, b.valid)",
        "expressions",
    ),
    Fault(
        "a narrow difference is flattened into a wider sum",
        "cosim",
        "backends/rtl/graph/balancing.py",
        "self.is_right_to(operand, bits) for",
        "True for",
        "expressions",
    ),
    Fault(
        "a fixed-point number is scaled the wrong way",
        "csim",
        "backends/hls/expressions/fixed_point.py",
        "fixed_literal(1, wanted - point)",
        "fixed_literal(1, point - wanted)",
        "expressions",
    ),
    Fault(
        "the wrong field of a struct is read",
        "csim",
        "backends/hls/passes/idiom_recognition.py",
        "(word, Constant(position))",
        "(word, Constant(0))",
    ),
    Fault(
        "an interlock lets go one iteration too soon",
        "cosim",
        "backends/rtl/emit/interlocks.py",
        "starts[hazard.second] + 1,",
        "starts[hazard.second],",
    ),
    Fault(
        "a wrong guess leaves scalars changed",
        "cosim",
        "backends/rtl/loop_rewrites/speculation.py",
        "{each: old[each] for each in changed} | learnt",
        "learnt",
    ),
    Fault(
        "interleaved lanes miss the end of the longest run",
        "cosim",
        "backends/rtl/loop_rewrites/interleaving.py",
        "build.maximum(so_far, length)",
        "build.maximum(length, 1)",
        "nests",
    ),
    Fault(
        "a padded loop forgets the iteration that it added",
        "cosim",
        "backends/rtl/loop_rewrites/padding.py",
        "build.sub(counter, lead)",
        "counter",
        "nests",
    ),
    Fault(
        "fission ignores a later part that feeds an earlier",
        "cosim",
        "schedule/fission.py",
        "{source.iterations[loop]} < ",
        "{source.iterations[loop]} + 99 < ",
        "nests",
    ),
    Fault(
        "a line buffer misses what the loop writes",
        "cosim",
        "schedule/reuse_at.py",
        "if stores else inside",
        "if False else inside",
        "stencils",
    ),
    Fault(
        "a flat array's rows are put together wrongly",
        "cosim",
        "backends/rtl/loop_rewrites/sliding.py",
        "Affine({}, 0)))",
        "Affine({}, 1)))",
        "stencils",
    ),
    Fault(
        "a copy misses what the loop writes",
        "cosim",
        "backends/rtl/loop_rewrites/holding.py",
        "only=served), ram, local, box)",
        "only=served), local, local, box)",
        "stencils",
    ),
    Fault(
        "a held register misses what the loop writes",
        "cosim",
        "backends/rtl/loop_rewrites/padding.py",
        "if _may_overwrite(loop, reads):",
        "if False:",
        "stencils",
    ),
    Fault(
        "a banked local loses half of each row",
        "cosim",
        "backends/rtl/loop_rewrites/spreading.py",
        "replace(ram, banking=banking)",
        "replace(ram, banking=banking, shape=(*ram.shape[:-1], ram.shape[-1] // 2))",
        "stencils",
    ),
    Fault(
        "a write reaches only the first copy",
        "cosim",
        "schedule/replicate.py",
        "for n in range(copies))",
        "for n in range(1))",
        "stencils",
    ),
    Fault(
        "a sum enters a choice under the opposite test",
        "cosim",
        "backends/rtl/graph/comparisons.py",
        "build.select(choice[0], *arms)",
        "build.select(build.not_(choice[0]), *arms)",
        "stencils",
    ),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=300, help="the most for a fault (default: %(default)s)")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="only the faults with this in their fuzzer, file or effect"
    )
    options = parser.parse_args()
    faults = [fault for fault in FAULTS if options.only in f"{fault.fuzzer} {fault.file}: {fault.effect}"]
    for fault in faults:
        if (ROOT / "hlsflow" / fault.file).read_text().count(fault.right) != 1:
            parser.error(f"hlsflow/{fault.file} must hold {fault.right!r} exactly once; update FAULTS")
    caught = 0
    with tempfile.TemporaryDirectory(prefix="hlsflow-faults-") as folder:
        copy = Path(folder)
        for part in ("hlsflow", "scripts", "tests/fuzz"):
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__", "templates"))
        shutil.copytree(ROOT / "templates", copy / "hlsflow/templates")
        for fault in faults:
            seed = catching_seed(fault, copy, options.programs)
            caught += seed is not None
            verdict = "missed" if seed is None else f"caught by {FUZZERS[fault.fuzzer]} {seed + 1}"
            print(f"{fault.file}: {fault.effect}: {verdict}", flush=True)
    print(f"{caught} of {len(faults)} caught")
    return int(caught < len(faults))


def catching_seed(fault: Fault, copy: Path, programs: int) -> int | None:
    """The first seed that fails with the fault. It must pass without it."""
    path = copy / "hlsflow" / fault.file
    sound = path.read_text()
    path.write_text(sound.replace(fault.right, fault.wrong))
    seed = failing_seed(copy, range(programs), fault)
    path.write_text(sound)
    if seed is not None and failing_seed(copy, range(seed, seed + 1), fault) is not None:
        sys.exit(f"Seed {seed} fails on {fault.check} with no fault planted. Fix that first.")
    return seed


def failing_seed(copy: Path, seeds: range, fault: Fault) -> int | None:
    failures = copy / "failures"
    shutil.rmtree(failures, ignore_errors=True)
    command = [sys.executable, "-B", "scripts/fuzz.py", fault.fuzzer, str(seeds.start), str(seeds.stop)]
    command += ["--checks", fault.check, "--failures", str(failures), "--stop", "--no-self-check"]
    command += ["--count", str(EXPRESSIONS)] if fault.fuzzer == "expressions" else []
    run = subprocess.run(command, cwd=copy, env=os.environ | {"PYTHONPATH": str(copy)}, stdout=subprocess.DEVNULL)
    for saved in failures.glob("*.py"):
        return int(saved.stem.lstrip(string.ascii_letters))
    run.check_returncode()
    return None


if __name__ == "__main__":
    sys.exit(main())
