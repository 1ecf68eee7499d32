// The note viewer. It styles the marks of all groups or of one, and draws a tick for each beside the scrollbar.
//
// The server cuts the text wherever a mark starts or ends, and renders each segment as a <mark> element. A mark
// therefore has several segments, and a segment belongs to several marks where they overlap.

import { createElement, waitForTimeout } from "../lib/dom.js";
import { getAdjacentItem } from "../lib/keyboard.js";
import { FindBar } from "./find-bar.js";
import { Outline } from "./outline.js";

const RETRY_DELAY_MS = 3000;
/** Where a mark or a match is scrolled to, as a fraction of the viewer's height. */
const DEFAULT_SCROLL_POSITION = 0.35;

export class NoteViewer {
  root;
  scroller;
  findBar;
  textElements;
  marks;
  /** Whether every note is on the page. A long chart opens with its first few notes. */
  isComplete;
  /** Resolves once every note is on the page. */
  loaded;
  #marksBySegment;
  #outline;
  /** The only group whose marks are visible, or "" for all groups. */
  #group = "";
  #currentMark = null;
  #areTicksScheduled = false;

  constructor(root) {
    this.root = root;
    this.scroller = root.querySelector(".scroller");
    this.findBar = new FindBar(this);
    this.#loadMarks(root);
    root.hidden = false;
    new ResizeObserver(() => this.#scheduleTicks()).observe(this.scroller);
    this.isComplete = !("partial" in root.dataset);
    this.loaded = this.isComplete ? Promise.resolve() : this.#loadRemainingNotes(location.href);
  }

  /** Handles the shortcuts that every page with a viewer shares. Returns whether `key` is one of them. */
  handleShortcut(key) {
    switch (key) {
      case "/":
        this.findBar.input.select();
        return true;
      case "n":
        this.jumpToAdjacentMark(1);
        return true;
      case "p":
        this.jumpToAdjacentMark(-1);
        return true;
      default:
        return false;
    }
  }

  /** Moves the focus to the notes, so that the arrow keys scroll them. */
  focus() {
    this.scroller.focus({ focusVisible: false, preventScroll: true });
  }

  /** Shows only the marks of `group`, or those of all groups if it is "". */
  showGroup(group) {
    this.#group = group;
    this.#renderSegments();
    this.selectMark(null);
    this.#scheduleTicks();
  }

  jumpToAdjacentMark(direction) {
    const marks = this.#listVisibleMarks();
    if (marks.length === 0) return;
    const currentIndex = marks.findIndex((mark) => isSameLocation(mark, this.#currentMark));
    this.#jumpTo(getAdjacentItem(marks, currentIndex, direction));
  }

  /** Jumps to the mark at `index` of `marks`, once its note is on the page. */
  async jumpToMark(index) {
    if (this.marks[index].segments.length === 0) {
      await this.loaded;
    }
    if (this.marks[index].segments.length > 0) {
      this.#jumpTo(this.marks[index]);
    }
  }

  /** Makes `mark` the current one, or none, and dispatches a "current" event on `root`. */
  selectMark(mark) {
    for (const segment of this.#currentMark?.segments ?? []) {
      segment.classList.remove("current");
    }
    for (const segment of mark?.segments ?? []) {
      segment.classList.add("current");
    }
    this.#currentMark = mark;
    this.root.dispatchEvent(new CustomEvent("current", { detail: mark }));
  }

  /** Returns the visible marks that cover `segment`, highest priority first. */
  getMarksAt(segment) {
    const marks = this.#marksBySegment.get(segment) ?? [];
    return marks.filter((mark) => this.#isVisible(mark)).sort((a, b) => getPriority(b) - getPriority(a));
  }

  /** Scrolls `target`, an element or a range, to the fraction `position` of the viewer's height. */
  scrollTo(target, position = DEFAULT_SCROLL_POSITION) {
    this.scroller.scrollTo({ top: this.#getOffsetTop(target) - this.scroller.clientHeight * position });
  }

  renderTicks() {
    const markTicks = this.#listVisibleMarks().map((mark) => ({
      target: mark.segments[0],
      className: `c${mark.colour} ${mark.style}`,
      onclick: () => this.#jumpTo(mark),
    }));
    const matchTicks = this.findBar.matchRanges.map((range) => ({
      target: range,
      className: "",
      onclick: () => this.scrollTo(range),
    }));
    const ticks = [...markTicks, ...matchTicks];
    this.#outline.flagNotes(ticks.map((tick) => tick.target));
    const { scrollHeight } = this.scroller;
    const elements = ticks.map(({ target, className, onclick }) => {
      const element = createElement("i", { className, onclick });
      element.style.top = `${(100 * this.#getOffsetTop(target)) / scrollHeight}%`;
      return element;
    });
    this.root.querySelector(".ticks").replaceChildren(...elements);
  }

  /** Replaces all notes and marks by those of the page at `url`. Resolves to that document, or to null on failure. */
  async refresh(url) {
    const page = await fetchWholeChart(url);
    const source = page?.querySelector(`.viewer:has([data-note="${this.textElements[0].dataset.note}"])`);
    if (!source) return null;
    const { scrollTop } = this.scroller;
    this.scroller.replaceChildren(...source.querySelectorAll("article"));
    this.isComplete = true;
    this.#loadMarks(source);
    this.findBar.updateMatches();
    this.scroller.scrollTop = scrollTop;
    this.selectMark(this.marks.find((mark) => isSameLocation(mark, this.#currentMark)));
    return page;
  }

  async #loadRemainingNotes(url) {
    await waitForPaint();
    while (this.root.isConnected && !this.isComplete) {
      const page = await this.refresh(url);
      if (!page) {
        await waitForTimeout(RETRY_DELAY_MS);
      }
    }
  }

  /** Reads the marks from the JSON in the viewer element `source`, and links them to the segments on the page. */
  #loadMarks(source) {
    this.textElements = [...this.root.querySelectorAll(".text")];
    this.marks = JSON.parse(source.querySelector("script").textContent).map((mark) => ({ ...mark, segments: [] }));
    this.#marksBySegment = new Map();
    for (const segment of this.root.querySelectorAll(".text mark")) {
      const marks = segment.dataset.marks.split(" ").map((index) => this.marks[index]);
      this.#marksBySegment.set(segment, marks);
      for (const mark of marks) {
        mark.segments.push(segment);
      }
    }
    this.#outline = new Outline(this);
    this.#renderSegments();
  }

  #renderSegments() {
    for (const segment of this.#marksBySegment.keys()) {
      const marks = this.getMarksAt(segment);
      styleSegment(segment, marks);
      // Symbols tell groups apart, so a single group needs none.
      renderSymbols(segment, this.#group ? [] : marks);
    }
  }

  /** Renders the ticks once for any number of calls, after the notes have been painted. */
  async #scheduleTicks() {
    if (this.#areTicksScheduled) return;
    this.#areTicksScheduled = true;
    await waitForPaint();
    this.#areTicksScheduled = false;
    this.renderTicks();
  }

  #jumpTo(mark) {
    this.selectMark(mark);
    this.scrollTo(mark.segments[0]);
  }

  #isVisible(mark) {
    return this.#group ? mark.group === this.#group : !mark.minor;
  }

  /** Returns the visible marks in reading order, one for each location: a correction replaces its highlight. */
  #listVisibleMarks() {
    const marks = new Set([...this.#marksBySegment.values()].flat());
    return [...marks].filter((mark) => this.#findFirstVisibleAtLocation(mark) === mark);
  }

  #findFirstVisibleAtLocation(mark) {
    const overlappingMarks = this.#marksBySegment.get(mark.segments[0]);
    return overlappingMarks.find((other) => isSameLocation(other, mark) && this.#isVisible(other));
  }

  #getOffsetTop(target) {
    return target.getBoundingClientRect().top - this.scroller.getBoundingClientRect().top + this.scroller.scrollTop;
  }
}

/** Styles `segment` as the first of `marks`, with an underline in the colour of the next group that overlaps it. */
function styleSegment(segment, marks) {
  const [primaryMark] = marks;
  segment.className = primaryMark ? `c${primaryMark.colour} ${primaryMark.style} s${primaryMark.strength}` : "";
  segment.title = joinUnique(marks, "title", "\n");
  const secondaryMark = marks.find((mark) => mark.group !== primaryMark.group);
  if (secondaryMark) {
    segment.classList.add("overlap");
    segment.style.setProperty("--second-hue", `var(--hue-${secondaryMark.colour})`);
  }
}

/** Shows the symbols of those `marks` that end with `segment`. */
function renderSymbols(segment, marks) {
  const endingMarks = marks.filter((mark) => mark.symbol && mark.segments.at(-1) === segment);
  if (endingMarks.length > 0) {
    segment.dataset.symbol = joinUnique(endingMarks, "symbol", "·");
  } else {
    delete segment.dataset.symbol;
  }
}

function joinUnique(marks, property, separator) {
  const values = new Set(marks.map((mark) => mark[property]));
  return [...values].join(separator);
}

function getPriority(mark) {
  if (mark.style.includes("correction")) return 4;
  if (mark.style === "keyword") return -1;
  if (mark.style.includes("echo")) return 0;
  return mark.strength;
}

function isSameLocation(mark, other) {
  return ["group", "note", "start", "end"].every((property) => mark[property] === other?.[property]);
}

/** Resolves to the document at `url` with all of its chart's notes, or to null if the request fails. */
async function fetchWholeChart(url) {
  try {
    const response = await fetch(url, { headers: { "X-Whole-Chart": "1" } });
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

function waitForPaint() {
  return new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
}
