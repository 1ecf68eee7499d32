// The toolbar that saves or undoes a correction. It acts on the span that was selected last: a highlight, a text
// selection, or a match of find-in-note.

import { getCsrfHeaders } from "../lib/csrf.js";
import { convertRangeToSpan, convertSpanToRange, getSelectedSpan, isSameSpan } from "../notes/offsets.js";

const HTTP_NO_CONTENT = 204;
const HTTP_CONFLICT = 409;
const SAVED_MESSAGE = "Saved for the next training.";
const NOT_SAVED_MESSAGE = "Not saved. Check your connection, or reload the page.";

export class CorrectionToolbar {
  #form;
  #viewer;
  #refreshChart;
  #span = null;
  /** The mark that `#span` came from, or null if it came from a text selection. */
  #mark = null;
  #isSubmitting = false;

  /** `refreshChart` fetches the marks and the panel again. */
  constructor(form, viewer, refreshChart) {
    this.#form = form;
    this.#viewer = viewer;
    this.#refreshChart = refreshChart;
    viewer.root.addEventListener("current", ({ detail: mark }) => this.#selectMark(mark));
    viewer.scroller.addEventListener("click", ({ target }) => this.#handleNoteClick(target));
    document.addEventListener("selectionchange", () => this.#selectText(getSelectedSpan()));
    // Without caret browsing, find-in-note is the only way to select text by keyboard.
    viewer.findBar.input.addEventListener("keydown", ({ key }) => {
      const range = viewer.findBar.currentRange;
      if (key === "Escape" && range) {
        this.#selectText(convertRangeToSpan(range));
      }
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit(event.submitter.name);
    });
    form.phenotype.addEventListener("change", () => this.#render());
  }

  get hasSpan() {
    return this.#span !== null;
  }

  /** Selects the phenotype of the mark group `group`. Returns false if that group is not a phenotype. */
  selectPhenotype(group) {
    if (!this.#isPhenotype(group)) return false;
    this.#form.phenotype.value = group;
    return true;
  }

  /** Clears a span that came from a text selection. Returns whether there was one. */
  clearTextSelection() {
    if (!this.#span || this.#mark) return false;
    getSelection().removeAllRanges();
    this.#setSpan(null);
    return true;
  }

  #isPhenotype(group) {
    return [...this.#form.phenotype.options].some((option) => option.value && option.value === group);
  }

  #handleNoteClick(target) {
    if (getSelectedSpan()) return;
    this.#setSpan(null);
    this.#viewer.selectMark(this.#viewer.getMarksAt(target)[0]);
  }

  #selectMark(mark) {
    if (mark) {
      this.selectPhenotype(mark.group);
      this.#setSpan([mark.note, mark.start, mark.end], mark);
    } else if (this.#mark) {
      this.#setSpan(null);
    }
  }

  #selectText(span) {
    if (!span) return;
    this.#viewer.selectMark(null);
    this.#setSpan(span);
  }

  #setSpan(span, mark = null) {
    this.#span = span;
    this.#mark = mark;
    this.#render();
  }

  /** Returns the data attributes of the panel's correction for exactly the selected phenotype and span, if any. */
  #findCorrection() {
    if (!this.#span) return undefined;
    const key = [this.#form.phenotype.value, ...this.#span].join(",");
    return listCorrections().find(({ correction }) => correction === key);
  }

  #render({ message = "", isError = false } = {}) {
    const range = this.#span && convertSpanToRange(this.#span);
    CSS.highlights.set("picked", range && !this.#mark ? new Highlight(range) : new Highlight());
    this.#form.querySelector("q").textContent = range ?? "";
    for (const element of this.#form.querySelectorAll("[data-picked]")) {
      element.hidden = element.dataset.picked !== String(this.hasSpan);
    }

    const correction = this.#findCorrection();
    const isPhenotypeMark = this.#isPhenotype(this.#mark?.group);
    this.#form.phenotype.disabled = isPhenotypeMark;
    this.#form.confirm.hidden = !this.hasSpan || correction?.style === "confirmed";
    this.#form.reject.hidden = !isPhenotypeMark || correction?.style === "rejected";
    this.#form.undo.hidden = !correction?.undo;

    const isUncounted = /\b(uncounted|denied)\b/.test(this.#mark?.style ?? "");
    for (const label of this.#form.querySelectorAll("[data-uncounted]")) {
      label.hidden = label.dataset.uncounted !== String(isUncounted);
    }

    const output = this.#form.querySelector("output");
    output.value = message || (isUncounted ? this.#mark.title : "");
    output.classList.toggle("problem", isError);
  }

  /** `action` is the name of the pressed button: "confirm", "reject" or "undo". */
  async #submit(action) {
    if (this.#isSubmitting) return;
    this.#isSubmitting = true;
    const span = this.#span;
    const [note, start, end] = span;
    const url = action === "undo" ? this.#findCorrection().undo : this.#form.action;
    const { ok, status, message } = await postCorrection(url, {
      note,
      start,
      end,
      phenotype: this.#form.phenotype.value,
      is_evidence: action === "confirm",
      seen_correction_ids: listCorrections().map(({ correctionId }) => correctionId),
    });
    if (ok || status === HTTP_CONFLICT) {
      await this.#showSavedCorrection(span);
    }
    this.#render({ message, isError: !ok });
    this.#isSubmitting = false;
  }

  /** Selects the correction at `span`, so that it can be undone, unless the user has selected another span since. */
  async #showSavedCorrection(span) {
    getSelection().removeAllRanges();
    await this.#refreshChart();
    const correction = this.#findCorrection();
    if (correction && isSameSpan(this.#span, span)) {
      this.#viewer.selectMark(this.#viewer.marks[correction.mark]);
    }
    this.#viewer.focus();
  }
}

/** Returns the data attributes of each correction that the panel lists. */
function listCorrections() {
  return [...document.querySelectorAll("[data-correction]")].map((element) => element.dataset);
}

/** Resolves to the response's `ok` and `status`, and the `message` to show. It never rejects. */
async function postCorrection(url, fields) {
  try {
    const response = await fetch(url, {
      method: "POST",
      body: new URLSearchParams(fields),
      headers: { Accept: "application/json", ...getCsrfHeaders() },
      redirect: "error",
    });
    const { detail } = response.status === HTTP_NO_CONTENT ? { detail: SAVED_MESSAGE } : await response.json();
    return { ok: response.ok, status: response.status, message: detail };
  } catch {
    return { ok: false, message: NOT_SAVED_MESSAGE };
  }
}
