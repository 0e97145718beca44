"""The page of `hlsflow report --html`, in Firefox."""

import itertools
from pathlib import Path

import numpy as np
import onnx
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

import hlsflow as hcl
from hlsflow.flow.reporting import page_of, report_of
from hlsflow.flow.targets import Options
from scripts.benchmarks.designs import systolic_array
from tests.externs.blocks import mac_in, mapped
from tests.report import designs
from tests.report.browser import firefox
from tests.support.tiers import slow_but

FILE = designs.__file__
EXAMPLES = Path(__file__).parents[2] / "examples"

# For each row of the chart `arguments[0]`: its label, and the cycles under which its bars are drawn.
BARS = """
const chart = document.querySelectorAll(".chart")[arguments[0]];
const cycles = [...chart.querySelectorAll(".axis .track span")].map((cycle) => cycle.getBoundingClientRect());
const at = (x) => cycles.findIndex((cycle) => cycle.left <= x && x <= cycle.right);
return [...chart.querySelectorAll(".row:not(.axis)")].map((row) => [
  row.querySelector(".name").textContent,
  [...row.querySelectorAll(".bar")].map((bar) => {
    const box = bar.getBoundingClientRect();
    return [at(box.left + 1), at(box.right - 1), Number(bar.textContent || 1)];
  }),
]);
"""
# The name and rectangle of each box, and for each arrow its class and the boxes at which it starts and ends.
DIAGRAM = """
const svg = document.querySelector("svg");
const boxes = [...svg.querySelectorAll("a")].map((shape) => {
  const { e, f } = shape.transform.baseVal[0].matrix, { x, y, width, height } = shape.querySelector("rect").getBBox();
  return [shape.querySelector("text").textContent, e + x, f + y, e + x + width, f + y + height];
});
const at = ({ x, y }) => boxes.find(([, l, t, r, b]) => l - 1 <= x && x <= r + 1 && t - 1 <= y && y <= b + 1)[0];
const ends = (path) => [0, path.getTotalLength()].map((length) => at(path.getPointAtLength(length)));
return [boxes, [...svg.querySelectorAll("g path")].map((path) => [path.classList[0], ...ends(path)])];
"""
# Waits for the browser to draw, and says whether a line that matches is then within its pane and the window.
IN_VIEW = """
const [selector, done] = arguments;
const isInView = (line) => {
  const { top } = line.getBoundingClientRect(), pane = line.closest(".listing").getBoundingClientRect();
  return top >= Math.max(pane.top, 0) && top < Math.min(pane.bottom, innerHeight);
};
requestAnimationFrame(() => requestAnimationFrame(() => done([...document.querySelectorAll(selector)].some(isInView))));
"""
# Opens every chart, and gives the texts that reach outside the window, or outside a box that clips or scrolls them.
CUT_OFF = """
for (const chart of document.querySelectorAll("details")) chart.open = true;
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), cut = [];
while (texts.nextNode()) {
  const text = texts.currentNode;
  range.selectNode(text);
  const { left, right, width } = range.getBoundingClientRect();
  // Spaces may hang past the end of a line, and a long chart's bars scroll under its labels.
  if (!width || !text.data.trim() || text.parentElement.closest(".track, .listing")) continue;
  for (let box = text.parentElement; box; box = box.parentElement) {
    const clips = box === document.body || getComputedStyle(box).overflowX !== "visible";
    const edges = box.getBoundingClientRect();
    if (clips && (left < edges.left - 1 || right > edges.right + 1)) cut.push(text.data);
  }
}
const listings = [...document.querySelectorAll(".listing")];
return [...cut, ...listings.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.parentElement.id)];
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def shows(self, selector):
        return self.driver.execute_async_script(IN_VIEW, selector)

    def fits_its_window(self):
        return self.run("return document.documentElement.scrollWidth <= document.documentElement.clientWidth")


@pytest.fixture(scope="module")
def driver():
    with firefox() as started:
        yield started


@pytest.fixture
def show(driver, report, tmp_path):
    def opened(design, *options):
        file = tmp_path / "page.html"
        if isinstance(design, hcl.Schedule):
            file.write_text(page_of(report_of(design, Options())), encoding="utf-8")
        else:
            result = report(design, "--html", file, *options)
            assert result.exit_code == 0, result.stderr
        driver.get(file.as_uri())
        return Page(driver)

    return opened


def line(marker):
    return f"#L0-{designs.line_of(marker)}"


def test_the_page_holds_the_tables_and_all_three_texts_and_needs_nothing_else(show):
    page, s = show(FILE), designs.design()
    loop = hcl.estimate(s).loops[0]
    cells = ["loop wide_i", loop.location.brief, "", "16", "3", str(loop.depth), str(loop.cycles), loop.limit]
    assert page.texts("#timing tbody tr:nth-child(2) td") == cells
    areas = ["(design)", "(of the part)", "blur", "loop wide_i", "loop B_i", "mul24_s19_s8"]
    assert page.texts("#resources td.name") == [*areas, "wide", "top_mul24_s19_s8", "A", "gain", "B", "(control)"]
    assert page.texts("#python code") == Path(FILE).read_text(encoding="utf-8").splitlines()
    assert page.texts("#cpp code") == hcl.build(s, "vhls").splitlines()
    assert page.texts("#verilog code") == hcl.build(s, "verilog").splitlines()
    assert page.texts("[src], link, [href]:not([href^='#'])") == []
    targets = "return [...document.querySelectorAll('[href]')].map((a) => a.getAttribute('href').slice(1))"
    assert set(page.run(targets)) <= set(page.run("return [...document.querySelectorAll('[id]')].map((e) => e.id)"))


def test_a_chart_draws_each_operation_under_its_cycles(show):
    page, loop = show(FILE), hcl.estimate(designs.design()).loops[0]
    rows = dict(page.run(BARS, 0))
    reads, ((start, end, _),), ((write, _, _),) = rows["read A"], rows["{A} * gain"], rows["write wide"]
    assert sum(count for _, _, count in reads) == 5
    assert all(last == first + 1 and count <= 2 for first, last, count in reads)  # A RAM has two ports.
    assert max(last for _, last, _ in reads) <= start <= end <= write == loop.depth - 1
    assert sum(count for label, bars in rows.items() if " + " in label for _, _, count in bars) == 4
    assert page.one(".chart .limit").text == f"Limited by {loop.limit}"


def test_selecting_a_line_lights_what_was_made_of_it(show):
    page = show(FILE)
    page.one(line("the product")).click()
    assert page.texts(".row.lit .name") == ["{A} * gain"]
    assert all("* gain" in text for text in page.texts("#cpp .lit")) and page.shows("#cpp .lit")
    assert any(" * " in text for text in page.texts("#verilog .lit")) and page.shows("#verilog .lit")

    page.one(line("the sum")).send_keys(Keys.ENTER)
    assert page.texts("#python .lit") == page.texts(line("the sum"))
    assert not any(" * " in text for text in page.texts("#verilog .lit"))
    place = page.one("#verilog output").text
    page.one("#verilog [data-step='1']").click()
    assert page.one("#verilog output").text != place and page.shows("#verilog .lit")

    page.one(f"#verilog [data-from='{line('the product')[1:]}']").click()
    assert page.texts("#python .lit") == page.texts(line("the product"))


def test_tasks_and_fifos_are_joined_as_in_the_design(show):
    page = show(f"{FILE}:ring")
    flows = [("A", "ask"), ("ask", "question"), ("question", "answer"), ("answer", "reply"), ("reply", "ask")]
    assert sorted(page.run(DIAGRAM)[1]) == sorted([*(["flow", *ends] for ends in flows), ["wait", "ask", "mirror"]])
    assert "4 \N{MULTIPLICATION SIGN} 32 bits" in page.texts(".fifo text")
    page.one(f"svg [href='{line('the second task')}'] text").click()
    assert page.shows(f"{line('the second task')}.lit")
    page.driver.refresh()  # The address keeps the selection.
    assert page.shows(f"{line('the second task')}.lit")


def test_names_stay_text(show):
    page, names = show(f"{FILE}:odd"), designs.ODD_NAMES
    assert page.texts("h1") == [names["kernel"]] and page.driver.title.startswith(names["kernel"])
    assert names["argument"] in page.texts("#resources td")
    assert {f"read {names['argument']}", f"put {names['stream']}", f"write {names['local']}"} <= {*page.texts(".name")}
    assert any(title.startswith(names["stream"]) for title in page.texts("svg title"))
    assert page.texts("img, b") == [] and len(page.texts("script")) == 1
    page.one(line("</code></script><!-- é")).click()
    assert any("last" in text for text in page.texts("#cpp .lit"))


def test_both_themes_are_legible(show):
    def luminance(selector, colour):
        red, green, blue = map(int, page.one(selector).value_of_css_property(colour)[4:-1].split(","))
        return 0.2126 * (red / 255) ** 2.2 + 0.7152 * (green / 255) ** 2.2 + 0.0722 * (blue / 255) ** 2.2 + 0.05

    page, backgrounds = show(f"{FILE}:ring"), []
    for _ in range(2):
        backgrounds.append(card := luminance(".card", "background-color"))
        for selector in ("td", "th", ".place", ".limit", "code .k", "code .n", "code .s", "code .c", "code .t"):
            ink = luminance(selector, "color")
            assert max(ink / card, card / ink) >= 4.5, selector
        page.one("#theme").click()
    assert max(backgrounds) > 10 * min(backgrounds)


def test_an_unrolled_cipher_stays_short_and_its_long_listing_is_followed(show):
    page = show(EXAMPLES / "aes128.py")
    assert len(page.texts(".row")) < 60 and page.fits_its_window()
    charts = [dict(page.run(BARS, n)) for n, name in enumerate(page.texts("summary .name")) if name == "encrypt_round"]
    assert [sum(bar[2] for bar in chart["read sbox"]) for chart in charts] == [16, 16]
    page.one("#timing tbody tr:nth-child(2) a").click()
    assert page.shows("#verilog .lit")


def test_a_systolic_array_has_one_chart_for_its_cells_and_no_box_on_another(show):
    page = show(systolic_array(4).schedule)
    assert page.texts("summary .name").count("cell, loop i") == 1 and len(page.texts(".chart")) < 10
    boxes, arrows = page.run(DIAGRAM)
    names = [name for name, *_ in boxes]
    assert len(set(names)) == len(names) and sum(name.startswith("cell") for name in names) == 16
    assert page.texts("#time tr:has(.chip.slow) .name") == ["cell \N{MULTIPLICATION SIGN}16 slowest"]
    assert len(arrows) == 2 * len(page.texts("svg .fifo")) and page.fits_its_window()
    for (_, left, top, right, bottom), other in itertools.combinations(boxes, 2):
        assert right < other[1] or other[3] < left or bottom < other[2] or other[4] < top


def test_a_design_with_no_file_still_has_a_page(show):
    source = "s = hcl.create_schedule([A], lambda A: hcl.compute((4,), lambda i: A[i] - 1.5, 'B', hcl.Float()))"
    names = {"hcl": hcl, "A": hcl.placeholder((4,), "A", hcl.Float())}
    exec(source, names)
    page = show(names["s"])
    assert page.texts("#python h4") == ["<string>, which cannot be read", Path(__file__).name]
    assert "A + -1.5" in page.texts(".row .name")
    page.one(".row[data-from]").click()
    assert page.texts("#cpp .lit")


@pytest.mark.slow
def test_every_link_to_a_loop_leads_to_that_loops_code(show):
    page = show(f"{FILE}:stages")
    for links in ".chart summary a", "#time .of-loop a", "#timing tr:has(.nested) a":
        for name, link in zip("abc", page.driver.find_elements(By.CSS_SELECTOR, links), strict=True):
            page.run("arguments[0].click()", link)
            assert page.texts("#cpp .lit")[0].strip().startswith(f"{name}_i: for") and page.shows("#cpp .lit")
            assert f"State {name}_i:" in page.texts("#verilog .lit")[0] and page.shows("#verilog .lit")
            assert page.texts(".chart:has(.lit) summary .name") == [f"stages, loop {name}_i"]
    page.driver.refresh()
    assert "State c_i:" in page.texts("#verilog .lit")[0]


@pytest.mark.slow
def test_the_first_screen_names_the_slowest_task_and_the_diagram_marks_it(show):
    page, known = show(f"{FILE}:chain"), hcl.estimate(designs.chain())
    assert page.one("#cycles .figure").text == f"{known.cycles:,}"
    assert page.texts(".resource .figure")[:2] == [f"{known.luts:,}", f"{known.ffs:,}"]
    assert page.run("return document.querySelector('.findings').getBoundingClientRect().bottom < innerHeight")
    assert "loop i in a_task_whose" in page.texts(".findings .name")[0]
    boxes = "return [...document.querySelectorAll('svg a')].map((a) => [...a.querySelectorAll('.title')])"
    names = page.run(f"{boxes}.map((lines) => lines.map((line) => line.textContent).join(''))")
    assert len(set(names)) == len(names) == 9
    assert [text for text in page.texts(".task .pace") if text != "slowest"] == [
        f"{function.cycles} cycles" for function in known.functions[1:]
    ]
    assert page.texts(".slowest .pace") == [f"{max(task.cycles for task in known.functions[1:])} cycles", "slowest"]


def test_the_keyboard_alone_follows_a_link_selects_generated_lines_and_returns(show):
    def press(*keys):
        ActionChains(page.driver).send_keys(*keys).perform()

    def focus_is(selector):
        return page.run("return document.activeElement.matches(arguments[0])", selector)

    def tab_to(selector):
        assert any(press(Keys.TAB) or focus_is(selector) for _ in range(12)), selector

    page = show(FILE)
    tab_to(".findings a")
    press(Keys.ENTER)
    assert focus_is(f"{line('the first loop')}.lit")
    tab_to("#cpp .lit")
    tab_to("#verilog .lit")
    press(Keys.HOME)
    assert focus_is("#verilog .line:not(.lit)") and page.shows("#verilog :focus")
    press(Keys.ARROW_DOWN, Keys.ENTER)
    assert focus_is("#verilog .lit") and len(page.texts("#python .lit")) == 1
    assert page.texts("#python .lit") != page.texts(line("the first loop"))
    press(Keys.ESCAPE)
    assert focus_is(".findings a")
    press(Keys.ENTER)
    page.driver.back()
    assert focus_is(".findings a")
    page.one("nav [href='#pipelines']").send_keys(Keys.ENTER)
    press(Keys.TAB)
    assert focus_is("#pipelines summary")


@pytest.mark.parametrize("design", slow_but(["odd"], ["stages", "chain", "odd"]))
def test_nothing_is_cut_off_on_a_phone(show, tmp_path, design):
    page = show(designs.stages("m_axi") if design == "stages" else f"{FILE}:{design}")
    # Firefox's own window cannot be so narrow.
    (phone := tmp_path / "phone.html").write_text('<iframe src="page.html" width="390" height="800"></iframe>')
    page.driver.get(phone.as_uri())
    page.driver.switch_to.frame(0)
    assert page.run("return innerWidth") == 390 and page.fits_its_window()
    assert page.run(CUT_OFF) == []


def test_ranges_are_drawn_against_their_types(show, tmp_path):
    (tmp_path / "x.csv").write_text("0.5\n-1\n3\n-4.5\n")
    page = show(f"{FILE}:squares", "--input", "x=x.csv")
    assert "UFixed(9, 4)" in page.one(".findings .alarming").text
    assert page.texts("#ranges .wraps .name") == ["squares"]
    ends = "const { left, right } = document.querySelector(arguments[0]).getBoundingClientRect(); return [left, right]"
    (low, high), (least, most) = (page.run(ends, f"#ranges tr:not(.wraps) .{bar}") for bar in ("fitting", "held"))
    assert least < low < (least + most) / 2 < high < most
    assert page.run(ends, ".wraps .taken")[1] > page.run(ends, ".wraps .held")[1]
    page.one(".wraps [data-heading='First at'] a").click()
    assert page.shows(f"{line('the wrap')}.lit")


@pytest.mark.slow
def test_an_extern_has_its_calls_and_its_verilog_and_is_left_out_of_the_area(show, tmp_path):
    page = show(mapped(mac_in(tmp_path, 3)))
    assert page.texts("#time .overlaps .number")[:2] == ["24", "3"]
    assert "without your own Verilog: mac" in page.one("#area .note").text
    own = (tmp_path / "mac.v").read_text().splitlines()
    assert page.texts("#verilog h4") == ["mac.v"] and page.texts("#verilog code")[-len(own) :] == own
    page.one("#verilog h4 + .lines [data-from]").click()
    assert len(page.texts("#python .lit")) == 1 and any("module top_mac" in t for t in page.texts("#verilog code"))


@pytest.mark.slow
def test_a_model_has_no_python_and_each_link_leads_to_its_layers_code(show, tmp_path):
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.INT32, [1, 4]) for name in "xy")
    weights = onnx.numpy_helper.from_array(np.arange(16, dtype=np.int32).reshape(4, 4), "w")
    layers = [onnx.helper.make_node("MatMul", [a, "w"], [b], name) for a, b, name in ("xhp", "hyq")]
    graph = onnx.helper.make_graph(layers, "net", [x], [y], [weights])
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)]), tmp_path / "net.onnx")
    page = show(tmp_path / "net.onnx")
    assert page.texts(".pane h3") == ["HLS C++", "Verilog"] and not page.texts("a[href^='#L']:not([data-within])")
    for name, link in zip("pq", page.driver.find_elements(By.CSS_SELECTOR, "#time .of-loop a"), strict=True):
        page.run("arguments[0].click()", link)
        labels = [text.split(":")[0].strip() for text in page.texts("#cpp .lit") if ": for" in text]
        assert len(labels) == 2 and labels[0] == f"{name}_j" and page.shows("#cpp .lit")
        assert f"State {name}_j" in page.texts("#verilog .lit")[0] and page.shows("#verilog .lit")
    lit = page.texts(".lit")
    page.one("#cpp .lit").click()  # Every line is from the same place, so that would light them all.
    assert page.texts(".lit") == lit
