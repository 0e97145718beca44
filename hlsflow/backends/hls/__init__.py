"""The HLS C++ back end: MLIR in, C++ for Vitis out.

`generate` runs `passes` on the lifted tree, and `emit` prints the result, with the help of `expressions` and `pragmas`.
When self-checking, `conformance` then reads the text. `project` adds a bench and the scripts for Vitis.
"""

from hlsflow.backends.hls.generate import generate_cpp
from hlsflow.backends.hls.kernel import Kernel

__all__ = ["Kernel", "generate_cpp"]
