"""Whatever users write in a name, a format, a message or a path stays text in all that is generated from it."""

import json
import subprocess
import sys

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow.lowering import parse_module
from tests.support import check, executables

KEYWORDS = ["exp", "reg", "int", "module", "top", "main", "ap_clk", "ap_start", "A_address0", "A", "A", "NULL", "std"]
AWKWARD = ["my data", "größe", "名前", "", "3d", 'say "hi"', "it's", "two\nlines", "a*/b/*c", "back\\", "??/"]
AWKWARD += ["$(touch made)", "`define", "[exit]", "{{ 1 }}", "%n%s", "<b>&", "a\0b", "#include", "x" * 3000]
TEXT = "\"quoted\" 'too' \\n \\ */ /* // $(touch made) `tick` [exit] {{ 1 }} ??/ größe 名前 \t\r\x1b[0m <b> 100%%"


@pytest.mark.parametrize("names", [KEYWORDS, AWKWARD], ids=["keywords", "awkward"])
def test_names_of_everything(names):
    def kernel(*inputs):
        total = hcl.scalar(0, names[0])
        for name, tensor in zip(names, inputs, strict=True):
            table = hcl.const_tensor([3, 4], name)
            times = hcl.def_(name=name, arg_names=[name, name])(lambda x, y: x * y)
            local = hcl.compute((2,), lambda i: times(tensor[i], table[i]), name)  # noqa: B023
            with hcl.for_(0, 2, name=name) as i:
                total.v += local[i]
        return total

    s = hcl.create_schedule([hcl.placeholder((2,), name, "int8") for name in names], kernel, names[-1])
    inputs = np.arange(2 * len(names)).reshape(-1, 2)
    check(s, list(inputs), [(inputs @ [3, 4]).sum()])
    parse_module(str(hcl.lower(s)))


@pytest.mark.parametrize("target", ["vhls", "verilog"])
@pytest.mark.parametrize("name", ["while", "", 'my "top" */ größe\n'])
def test_the_top_is_never_renamed_behind_the_back_of_whoever_calls_it(name, target):
    s = hcl.create_schedule([hcl.placeholder((2,), "A")], lambda A: hcl.update(A, lambda i: A[i] + 1))
    with pytest.raises(hcl.APIError, match="name"):
        hcl.build(s, target, name=name)


def test_no_module_takes_the_name_of_one_of_the_bench():
    def kernel(A):
        A[0] = hcl.def_(name="harness")(lambda x: x + 1)(A[0])

    s = hcl.create_schedule([hcl.placeholder((1,), "A")], kernel)
    assert hcl.verify(s, [[4]], backends=["cosim"], simulator="icarus", name="hlsflow").arrays[0].tolist() == [5]


def test_formats_and_messages(capsys):
    def kernel(x):
        hcl.print(x.v, f"{TEXT} %d\n")
        hcl.assert_(x.v > 0, f"{TEXT} %d\n", x.v)

    shown = TEXT.replace("%%", "%")
    for _, run in executables(hcl.create_schedule([hcl.placeholder((), "x")], kernel)):
        with pytest.raises(hcl.AssertError) as caught:
            run(-5)
        assert caught.value.cause == f"{shown} -5"
        assert caught.value.location.file == __file__
        assert capsys.readouterr().out == f"{shown} -5\n"


def test_paths(tmp_path):
    folder = tmp_path / 'my "größe" $(touch made) it\'s [a] {b} %n #1; *'
    folder.mkdir()
    design = folder / 'a */ "b"\n`c` ??) \\.py'.replace("/", "")
    design.write_text(
        "import hlsflow as hcl\n"
        "def kernel(A):\n"
        "    hcl.assert_(A[0] > 0)  # */ `undefined \\\n"
        "    return hcl.compute((2,), lambda i: A[i] + 1, 'my sum')\n"
        "def design():\n"
        "    return hcl.create_schedule([hcl.placeholder((2,), 'größe')], kernel)\n",
        encoding="utf-8",
    )
    (folder / "in=put.csv").write_text("1,2")

    def hlsflow(*arguments):
        command = [sys.executable, "-m", "hlsflow", *arguments, design, "-i", f"größe={folder}/in=put.csv", "--json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert hlsflow("verify", "-o", f"my sum={folder}/out.csv", "--waves", folder / "my waves.vcd")["cycles"]
    assert (folder / "out.csv").read_text() == "2\n3\n"
    assert (folder / "my waves.vcd").stat().st_size
    assert hlsflow("build", "-o", folder / "export")["files"]
    assert not list(tmp_path.rglob("made"))
