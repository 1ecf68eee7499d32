// Find-in-note. Matches are drawn with the CSS Custom Highlight API, which leaves the note's markup unchanged.

import { createRanges } from "./offsets.js";

const MAX_MATCHES_PER_NOTE = 2000;

export class FindBar {
  input;
  matchRanges = [];
  #viewer;
  #currentIndex = 0;

  constructor(viewer) {
    this.#viewer = viewer;
    this.input = viewer.root.querySelector(".find input");
    this.input.addEventListener("input", () => this.updateMatches());
    this.input.addEventListener("keydown", (event) => this.#handleKeydown(event));
    CSS.highlights.clear();
  }

  /** The range of the current match, or undefined if there is no match. */
  get currentRange() {
    return this.matchRanges[this.#currentIndex];
  }

  updateMatches() {
    const query = this.input.value.trim();
    this.matchRanges = query ? findMatches(this.#viewer.textElements, query) : [];
    CSS.highlights.set("found", new Highlight(...this.matchRanges));
    this.#viewer.renderTicks();
    this.#showMatch(0);
  }

  #handleKeydown({ key, shiftKey }) {
    if (key === "Enter") {
      this.#showMatch(this.#currentIndex + (shiftKey ? -1 : 1));
    } else if (key === "Escape") {
      this.#viewer.scroller.focus();
    }
  }

  /** Makes the match at `index` the current one. The index wraps around at both ends. */
  #showMatch(index) {
    const output = this.#viewer.root.querySelector(".find output");
    const matchCount = this.matchRanges.length;
    if (matchCount === 0) {
      CSS.highlights.set("found-current", new Highlight());
      output.value = this.input.value.trim() ? "No match" : "";
      return;
    }
    this.#currentIndex = (index + matchCount) % matchCount;
    CSS.highlights.set("found-current", new Highlight(this.currentRange));
    output.value = `${this.#currentIndex + 1} of ${matchCount}`;
    this.#viewer.scrollTo(this.currentRange);
  }
}

/** Returns the ranges that match `query`, ignoring case. Any run of whitespace matches any other. */
function findMatches(textElements, query) {
  const escapedQuery = query.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&");
  const pattern = new RegExp(escapedQuery.replace(/\s+/g, "\\s+"), "giu");
  return textElements.flatMap((textElement) => {
    const matches = [...textElement.textContent.matchAll(pattern)].slice(0, MAX_MATCHES_PER_NOTE);
    const offsets = matches.map((match) => [match.index, match.index + match[0].length]);
    return createRanges(textElement, offsets);
  });
}
