"""Measures hlsflow against its targets, with every result checked. It exits with 1 if a target is missed."""

import argparse
import json
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.benchmarks import page
from scripts.benchmarks.sections import SECTIONS
from scripts.benchmarks.tables import Row

JSON_FORMAT = 1
ROWS = list(dict.fromkeys(name for section in SECTIONS.values() for name in section.measurements))


def parse(argv: list[str] | None) -> tuple[argparse.Namespace, dict[str, list[str]]]:
    """The options, and the rows to measure in each section."""
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The rows are {', '.join(ROWS)}.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="only these rows")
    parser.add_argument("-s", "--section", action="append", choices=SECTIONS, help="only this table; may be repeated")
    parser.add_argument("--skip", action="append", default=[], metavar="ROW", help="not this row; may be repeated")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure and critical path there too")
    parser.add_argument("--models", type=Path, metavar="DIR", help="the folder of the trained models that rows need")
    parser.add_argument("--write", action="store_true", help="put the measured rows into docs/performance.md")
    options = parser.parse_args(argv)
    if unknown := [name for name in (*options.rows, *options.skip) if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}. The rows are {', '.join(ROWS)}")
    wanted = set(options.rows or ROWS) - set(options.skip)
    chosen = {
        title: names
        for title in options.section or SECTIONS
        if (names := [name for name in SECTIONS[title].measurements if name in wanted])
    }
    if not chosen:
        parser.error("those sections have none of those rows")
    if "cpu_first_result" in chosen.get("speed", ()) and not find_spec("numba"):
        parser.error("the row cpu_first_result needs Numba: pip install -e '.[bench]'")
    if "constant-matrices" in chosen and not find_spec("da4ml"):
        parser.error("the section constant-matrices needs da4ml: pip install -e '.[bench]'")
    if options.models and not options.models.is_dir():
        parser.error(f"there is no folder {options.models}")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder {options.json.parent}")
    return options, chosen


def main(argv: list[str] | None = None) -> int:
    options, chosen = parse(argv)
    records: list[dict] = []
    left_out: list[str] = []
    for title, names in chosen.items():
        section = SECTIONS[title]
        print(f"\n{title}\n", *page.heading([*section.columns, "Verdict"]), sep="\n", flush=True)
        for name in names:
            measure = section.measurements[name]
            if model := section.models.get(name):
                if not options.models or not (options.models / model).is_file():
                    left_out.append(f"{name} was left out: it needs {model} in the folder that --models names")
                    continue
                measure = partial(measure, options.models / model)
            # A whole run is long, so each row is kept as soon as it is known.
            for row in measure():
                print(page.line([*row.cells, row.verdict]), flush=True)
                records.append(
                    {"section": title, "row": name, "met": not row.misses, "misses": row.misses} | row.figures
                )
                if options.json:
                    report = {"format": JSON_FORMAT, "setting": page.setting(), "rows": records}
                    options.json.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
                if options.write:
                    publish(title, row)
    met = sum(record["met"] for record in records)
    print(f"\n{met} of {len(records)} met", *left_out, sep="\n")
    return int(met < len(records))


def publish(title: str, row: Row) -> None:
    text = page.PAGE.read_text(encoding="utf-8")
    text = page.with_rows(text, title, [*SECTIONS[title].columns, "Verdict"], [[*row.cells, row.verdict]])
    page.PAGE.write_text(page.with_rows(text, "setting", ("Part", "Version"), page.setting().items()), encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
