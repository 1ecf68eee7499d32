// One phenotype on a worksheet: its answer, its evidence spans and their controls.

import { createElement } from "../lib/dom.js";
import { convertSpanToRange, isSameSpan } from "../notes/offsets.js";

const MAX_RADIO_BUTTONS = 3;
const MAX_EVIDENCE_SPANS = 50;
const MAX_QUOTE_LENGTH = 160;

export class Question {
  row;
  phenotypeName;
  meaningKey;
  defaultAnswer;
  answer;
  evidence;
  #definitionId;
  /** The scale, as [answer, side] pairs. */
  #options;
  #detailSection;

  /** `data` is the server's JSON for the question. `row` gets the answer controls, and `detailSection` the quotes. */
  constructor(data, row, detailSection) {
    this.row = row;
    this.phenotypeName = data.phenotype;
    this.meaningKey = data.meaning_key;
    this.defaultAnswer = data.default;
    this.answer = data.answer;
    this.evidence = data.evidence;
    this.#definitionId = data.definition;
    this.#options = data.options;
    this.#detailSection = detailSection;
    row.append(this.#options.length > MAX_RADIO_BUTTONS ? this.#createSelect() : this.#createRadioGroup());
  }

  /** Whether the rater has chosen an answer other than the default. */
  get isMarked() {
    return this.answer !== "" && this.answer !== this.defaultAnswer;
  }

  /** Returns the scale's answers whose side is `side`: "positive", "negative" or "senior". */
  getAnswers(side) {
    return this.#options.filter(([, optionSide]) => optionSide === side).map(([answer]) => answer);
  }

  /** Selects the next answer on `side`. The positive answers end with no answer, and the other sides wrap around. */
  cycleAnswer(side) {
    const answers = this.getAnswers(side);
    const answerAfterLast = side === "positive" ? "" : answers[0];
    this.answer = answers[answers.indexOf(this.answer) + 1] ?? answerAfterLast;
  }

  addEvidence(span) {
    const otherSpans = this.evidence.filter((otherSpan) => !isSameSpan(otherSpan, span));
    this.evidence = [...otherSpans, span].slice(-MAX_EVIDENCE_SPANS);
  }

  removeEvidence(index) {
    this.evidence.splice(index, 1);
  }

  /** Returns the question's part of a write. With `useDefault`, no answer becomes the default answer. */
  serialize({ useDefault }) {
    return {
      meaning_key: this.meaningKey,
      definition: this.#definitionId,
      evidence: this.evidence,
      answer: this.answer || (useDefault ? this.defaultAnswer : ""),
    };
  }

  /** Updates the controls and the quotes. Returns the ranges of the evidence. */
  render() {
    this.row.classList.toggle("marked", this.isMarked);
    for (const radio of this.row.querySelectorAll("input")) {
      radio.checked = radio.value === this.answer;
    }
    for (const select of this.row.querySelectorAll("select")) {
      select.value = this.answer;
    }
    const ranges = this.evidence.map(convertSpanToRange);
    this.#detailSection.querySelector(".quotes").replaceChildren(...ranges.map(createQuote));
    return ranges;
  }

  #createRadioGroup() {
    const name = `answer-${this.#definitionId}`;
    const labels = this.#options.map(([value, side]) => {
      const radio = createElement("input", { type: "radio", name, value });
      return createElement("label", { className: side }, radio, capitalize(value));
    });
    return createElement("div", { className: "options", role: "radiogroup", ariaLabel: this.phenotypeName }, ...labels);
  }

  #createSelect() {
    const options = this.#options.map(([value]) => new Option(capitalize(value), value));
    return createElement("select", { ariaLabel: this.phenotypeName }, new Option("–", ""), ...options);
  }
}

function createQuote(range, index) {
  const quote = createElement("q", {}, String(range).slice(0, MAX_QUOTE_LENGTH));
  const button = createElement(
    "button",
    { type: "button", className: "quiet", ariaLabel: "Remove this evidence" },
    "✕",
  );
  button.dataset.action = "detach";
  button.dataset.index = index;
  return createElement("div", { className: "phrase" }, quote, button);
}

function capitalize(text) {
  return text[0].toUpperCase() + text.slice(1);
}
