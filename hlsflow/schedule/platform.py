"""The boards that a Vitis project can be written for."""

from __future__ import annotations

import os
from dataclasses import dataclass

from hlsflow.errors import HCLValueError
from hlsflow.schedule.signatures import checked_call
from hlsflow.support.choices import is_one_of

_COMPILERS = ("vitis_hls", "vivado_hls", "vitis", "vhls")


@dataclass(frozen=True)
class PlatformSide:
    """One side of a platform, as a destination of `Schedule.to`."""

    name: str


class _Preset:
    """A class attribute that gives a new platform on each read, so that `config` affects no other user of it."""

    def __init__(self, part: str) -> None:
        self._part = part

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Platform:
        return Platform(self._name, self._part)


class Platform:
    """A board, named for Vitis by its `part`. Building for one writes a Vitis project into `project`."""

    aws_f1 = _Preset("xcvu9p-flgb2104-2-i")
    xilinx_zc706 = _Preset("xc7z045ffg900-2")

    def __init__(self, name: str, part: str) -> None:
        self.name, self.part = name, part
        self.host, self.xcel = PlatformSide("host"), PlatformSide("xcel")
        self.config("vitis_hls")

    @checked_call
    def config(
        self,
        compiler: str,
        mode: str | None = None,
        project: str | os.PathLike[str] | None = None,
        top: str = "top",
        backend: str | None = None,
    ) -> None:
        """Choose the tool, the project's folder and the top function's name. Mode "debug" builds only the source.

        `backend` is the language, as HeteroCL names it: "vhls" is the only one.
        """
        if not is_one_of(backend, (None, "vhls")):
            raise HCLValueError(
                f"a platform's project cannot be written for the back end {backend!r}",
                'Give "vhls", or leave backend out. For another vendor\'s tools, use hcl.build(s, "verilog").',
            )
        if not is_one_of(compiler, _COMPILERS):
            raise HCLValueError(f"there is no compiler {compiler!r}", f"Choose one of {', '.join(_COMPILERS)}.")
        self.compiler, self.mode, self.top = compiler, mode, top
        self.project = os.fspath(project or "project")

    def __repr__(self) -> str:
        return f"Platform({self.name!r}, {self.part!r})"
