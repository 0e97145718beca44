"""The benchmark's script: its choice of rows, its verdicts, and the page that it writes."""

import json
from dataclasses import replace

import pytest

from scripts import bench
from scripts.benchmarks import page, targets
from scripts.benchmarks.tables import Row, Section


def test_a_missed_row_is_published_as_missed_and_the_others_stay(tmp_path, monkeypatch):
    before = page.PAGE.read_text(encoding="utf-8")
    monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
    page.PAGE.write_text(before, encoding="utf-8")
    monkeypatch.setitem(targets.WORKLOADS, "gemm_3x3", replace(targets.WORKLOADS["gemm_3x3"], target=9))
    assert bench.main(["gemm_3x3", "--section", "cycles", "--write", "--json", str(tmp_path / "rows.json")]) == 1
    (row,) = json.loads((tmp_path / "rows.json").read_text())["rows"]
    assert (row["row"], row["met"], row["misses"], row["target"]) == ("gemm_3x3", False, ["cycles"], 9)
    old, new = (text.partition("<!-- setting -->")[0].splitlines() for text in (before, page.PAGE.read_text("utf-8")))
    (changed,) = (line for was, line in zip(old, new, strict=True) if line != was)
    assert changed.startswith("| `gemm_3x3` |") and changed.endswith("| **missed**: cycles |")


def test_a_row_gets_its_model_or_is_named_as_left_out(tmp_path, monkeypatch, capsys):
    def measure(path):
        yield Row([path.read_text()], {}, [])

    section = Section(("Row",), {"gemm": measure, "fir": measure}, {"gemm": "here.onnx", "fir": "absent.onnx"})
    monkeypatch.setitem(bench.SECTIONS, "cycles", section)
    (tmp_path / "here.onnx").write_text("weights")
    assert bench.main(["-s", "cycles", "--models", str(tmp_path)]) == 0
    assert "| weights | met |\n\n1 of 1 met\nfir was left out: it needs absent.onnx" in capsys.readouterr().out
    assert bench.main(["-s", "cycles"]) == 0
    assert capsys.readouterr().out.count("was left out") == 2


@pytest.mark.parametrize(
    "arguments",
    [["dct", "--models", "no/folder"], ["gemm_4x4"], ["dct", "--section", "speed"], ["--json", "no/folder/rows.json"]],
)
def test_a_bad_choice_is_a_usage_error(arguments):
    with pytest.raises(SystemExit, match="2"):
        bench.main(arguments)
