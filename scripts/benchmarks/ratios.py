"""A figure of the tools' own speed, beside another that was measured in the same run."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Ratio(NamedTuple):
    title: str
    ours: float
    beside: str
    theirs: float
    unit: str
    target: float
    more_is_better: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def figures(self) -> dict[str, object]:
        return self._asdict() | {"ratio": self.ratio}

    @property
    def misses(self) -> list[str]:
        is_met = self.ratio >= self.target if self.more_is_better else self.ratio <= self.target
        return [] if is_met else ["ratio"]


def in_new_process(code: str) -> str:
    """What the Python `code` prints. After the first time its imports find bytecode, as in an installed package."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _bytecode_folder().name}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads would add the same spinning to both sides.
    return subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment, text=True)


@cache
def _bytecode_folder() -> TemporaryDirectory:
    return TemporaryDirectory(prefix="hlsflow-")
