"use strict";
// A line of Python has an id, and whatever was made of it lists that id in `data-from`. One line may make many loops,
// so a link or a chart may say in `data-within` which generated lines it is about.

const MARGIN = 40;

const numberOf = (line) => Number(line?.dataset.number);

/** A listing is one stop of the Tab key, at its current line. The arrow keys move among its marked lines. */
class Pane {
  constructor(element) {
    this.element = element;
    this.listing = element.querySelector(".listing");
    this.marked = [...element.querySelectorAll(".selectable .line[data-from]")];
    this.enter(this.marked[0]);
    this.listing.addEventListener("keydown", (event) => this.press(event));
    this.listing.addEventListener("focusin", (event) => this.enter(event.target.closest(".line")));
  }

  enter(line) {
    if (!line || !this.marked.length) return;
    if (this.current) this.current.tabIndex = -1;
    this.listing.tabIndex = -1;
    line.tabIndex = 0;
    this.current = line;
  }

  /** Scrolls only this pane, and only if the line is out of view there. */
  reveal(line) {
    this.enter(line);
    const offset = line.getBoundingClientRect().top - this.listing.getBoundingClientRect().top;
    if (offset < MARGIN || offset > this.listing.clientHeight - MARGIN) {
      this.listing.scrollTop += offset - this.listing.clientHeight / 3;
    }
  }

  press(event) {
    if (!this.current || event.altKey || event.ctrlKey || event.metaKey) return;
    const at = this.marked.indexOf(this.current), last = this.marked.length - 1;
    const next = { ArrowUp: at - 1, ArrowDown: at + 1, PageUp: at - 20, PageDown: at + 20, Home: 0, End: last }[event.key];
    if (next !== undefined) {
      this.reveal(this.marked[Math.max(0, Math.min(next, last))]);
      this.current.focus({ preventScroll: true });
      this.current.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" || event.key === " ") {
      choose(this.current);
    } else {
      return;
    }
    event.preventDefault();
  }
}

/** Steps through the runs of lit lines. */
class GeneratedPane extends Pane {
  constructor(element) {
    super(element);
    this.buttons = element.querySelectorAll("[data-step]");
    for (const button of this.buttons) {
      button.addEventListener("click", () => this.go(this.position + Number(button.dataset.step)));
    }
  }

  /** Those made of the line `id`: only the ones `within` a region, if it has any. */
  linesFrom(id, within) {
    const all = [...this.element.querySelectorAll(`[data-from~="${id}"]`)];
    const ranges = [...within.matchAll(new RegExp(`${this.element.id}:(\\d+)-(\\d+)`, "g"))];
    const inside = all.filter((line) => ranges.some(([, first, last]) => first <= numberOf(line) && numberOf(line) <= last));
    this.isNarrowed = inside.length > 0;
    return this.isNarrowed ? inside : all;
  }

  /** Goes to the start of a region or else to the longest run, or stays at the run that holds the line `chosen`. */
  light(id, within, chosen) {
    const lit = this.linesFrom(id, within);
    this.count = lit.length;
    this.runs = [];
    lit.forEach((line, index) => {
      line.classList.add("lit");
      if (numberOf(lit[index - 1]) !== numberOf(line) - 1) this.runs.push([]);
      this.runs.at(-1).push(line);
    });
    for (const button of this.buttons) button.disabled = this.runs.length < 2;
    if (this.element.contains(chosen)) {
      this.enter(chosen);
      this.position = this.runs.findIndex((run) => run.includes(chosen));
      this.describe();
    } else {
      const longest = this.runs.reduce((best, run, index) => (run.length > this.runs[best].length ? index : best), 0);
      this.go(this.isNarrowed ? 0 : longest);
    }
  }

  go(position) {
    this.position = (position + this.runs.length) % this.runs.length;
    if (this.count) this.reveal(this.runs[this.position][0]);
    this.describe();
  }

  describe() {
    const lines = this.count === 1 ? "1 line" : this.count ? `${this.count} lines` : "no lines of its own";
    const place = this.runs.length > 1 ? `, place ${this.position + 1} of ${this.runs.length}` : "";
    this.element.querySelector("output").textContent = lines + place;
  }
}

// A model has no Python, and so no line to select.
const [python] = [...document.querySelectorAll("#python")].map((element) => new Pane(element));
const generated = [...document.querySelectorAll(".generated")].map((element) => new GeneratedPane(element));
const links = [...document.querySelectorAll("a[href^='#L']")];
// The one that was last followed, to which Escape returns.
let origin = null;

const regionOf = (element) => element?.closest("[data-within]")?.dataset.within ?? "";

function select(id, within = "", chosen = null) {
  for (const element of document.querySelectorAll(".lit")) element.classList.remove("lit");
  for (const element of document.querySelectorAll(`[data-from~="${id}"]:not(.generated *)`)) {
    if (!within || [within, ""].includes(regionOf(element))) element.classList.add("lit");
  }
  const line = document.getElementById(id);
  if (line) line === chosen ? python.enter(line) : python.reveal(line);
  for (const pane of generated) pane.light(id, within, chosen);
}

let lastChosen = null;

/** Choosing a generated line again goes on to the next line of Python that has a part in it. */
function choose(element) {
  const ids = element.dataset.from.split(" ");
  const shown = element === lastChosen ? ids.indexOf(python.current?.id) : -1;
  lastChosen = element;
  select(ids[(shown + 1) % ids.length], regionOf(element), element);
}

function follow() {
  const id = location.hash.slice(1);
  if (/^L\d+-\d+$/.test(id)) {
    select(id, history.state?.within);
    const code = document.getElementById("code");
    (document.getElementById(id) ?? code).focus({ preventScroll: true });
    code.scrollIntoView();
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#L']"), marked = event.target.closest(".selectable .line[data-from], .row[data-from]");
  if (link) {
    event.preventDefault();
    origin = link;
    history.replaceState({ ...history.state, leftBy: links.indexOf(link) }, "");
    history.pushState({ within: regionOf(link) }, "", link.getAttribute("href"));
    follow();
  } else if (marked && getSelection().isCollapsed) {
    choose(marked); // Dragging over text, to copy it, is no choice.
  }
});
document.addEventListener("keydown", (event) => event.key === "Escape" && event.target.closest("#code") && origin?.focus());
addEventListener("popstate", () => (history.state?.leftBy >= 0 ? links[history.state.leftBy].focus() : follow()));
addEventListener("load", () => {
  const kernel = document.getElementById(document.querySelector(".panes").dataset.start);
  if (kernel) python.reveal(kernel);
  follow();
});

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
