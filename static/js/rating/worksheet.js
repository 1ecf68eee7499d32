// The form in which a rater answers every question for one chart, by keyboard or pointer.

import { isPointerClick } from "../lib/dom.js";
import { getAdjacentItem } from "../lib/keyboard.js";
import { getSelectedSpan } from "../notes/offsets.js";
import { NoteViewer } from "../notes/viewer.js";
import { getActiveSeconds, resetActiveTime } from "./active-time.js";
import { DraftSync } from "./draft-sync.js";
import { Question } from "./question.js";

// An unchanged chart cannot be submitted sooner than this, so a doubled Enter or click never submits one unread.
const MIN_READING_TIME_MS = 800;
const SUPERSEDED_MESSAGE = "These are the newer answers from another tab. They replace what this tab had not saved.";

export class Worksheet {
  viewer;
  draftSync;
  #form;
  /** The worksheet's JSON, as the server rendered it. */
  #data;
  #questions;
  #onFinished;
  #selectedQuestion = null;
  #openedAt = performance.now();
  #hasChanged = false;
  #isSending = false;
  #isReadOnly = false;

  /** `onFinished(responseBody, statusText)` is called once the server has accepted a submit or a put-off. */
  constructor(container, onFinished, initialStatusText) {
    this.#onFinished = onFinished;
    this.viewer = new NoteViewer(container.querySelector(".viewer"));
    this.#form = container.querySelector("form");
    this.#data = JSON.parse(this.#form.querySelector("script").textContent);
    this.#questions = this.#createQuestions();
    this.draftSync = new DraftSync({
      url: this.#form.dataset.url,
      worksheet: this.#data,
      readAnswers: () => this.#readAnswers(),
      showState: (state) => this.#showState(state),
    });
    this.#restoreAnswers(initialStatusText);
    if (!this.viewer.isComplete) {
      this.viewer.loaded.then(() => this.#render());
    }
    const hasUnsureAnswer = this.#questions.some((question) => question.getAnswers("senior").length > 0);
    this.#form.querySelector("[data-unsure-help]").hidden = !hasUnsureAnswer;
    const redefinedElement = this.#form.querySelector("[data-redefined]");
    if (redefinedElement) {
      this.#selectQuestion(this.#findQuestionContaining(redefinedElement));
    }
    this.#form.addEventListener("click", (event) => this.#handleClick(event));
    this.#form.addEventListener("input", ({ target }) => this.#handleInput(target));
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.addEventListener("mousedown", preserveTextSelection);
    this.viewer.focus();
  }

  /** Returns whether the default action of `event` must be prevented. */
  handleShortcut(key, event) {
    if (this.#isSending) return this.#handleShortcutWhileSending(key, event);
    // Enter activates a focused link or secondary button, but not again while it is held down.
    if (key === "enter" && event.target.matches("a, button:not(.primary)")) return event.repeat;
    if (this.#handleNavigationShortcut(key)) return true;
    const command = this.#findCommand(key, event);
    if (!command) return this.viewer.handleShortcut(key);
    if (!event.repeat) {
      command();
    }
    return true;
  }

  async submit() {
    if (this.#isReadOnly) return;
    if (!this.viewer.isComplete) {
      this.#showState({ statusText: "", errorMessage: "Some of this chart’s notes have not arrived yet." });
      return;
    }
    if (this.#hasChanged || performance.now() - this.#openedAt >= MIN_READING_TIME_MS) {
      await this.#finish("submit", this.#readAnswers({ useDefaults: true }));
    }
  }

  updateAttachButton() {
    const canAttach = !this.#isReadOnly && this.#selectedQuestion && getSelectedSpan();
    this.#getActionButton("attach").hidden = !canAttach;
  }

  #createQuestions() {
    // The first section is shown while no question is selected.
    const [, ...detailSections] = this.#form.querySelectorAll("[data-for]");
    const rows = [...this.#form.querySelectorAll(".row")];
    return rows.map((row, index) => new Question(this.#data.questions[index], row, detailSections[index]));
  }

  /** Fills the form from the tab's snapshot, if that is newer than what the server rendered. */
  #restoreAnswers(initialStatusText) {
    const { readOnlyReason } = this.#form.dataset;
    const isReadOnly = Boolean(readOnlyReason);
    const { restoredAnswers, wasSuperseded } = isReadOnly ? {} : this.draftSync.recoverSnapshot();
    this.#writeAnswers(restoredAnswers ?? this.#data);
    const statusText = initialStatusText ?? describeSavedState(this.#data, { isReadOnly });
    this.#showState({ statusText, errorMessage: readOnlyReason, isReadOnly });
    if (restoredAnswers) {
      this.#recordChange();
    } else {
      this.#render();
    }
    if (wasSuperseded) {
      this.#showFeedback(SUPERSEDED_MESSAGE);
    }
  }

  /** Suppresses every key that would change a chart while it is being submitted. */
  #handleShortcutWhileSending(key, event) {
    const cancelButton = this.#getActionButton("cancel");
    if (key === "escape" && !cancelButton.hidden) {
      this.draftSync.cancelAction();
    }
    return key !== "tab" && event.target !== cancelButton;
  }

  /** Handles the shortcuts that change no answer. Returns whether `key` is one of them. */
  #handleNavigationShortcut(key) {
    if (key === "j" || key === "k") {
      const index = this.#questions.indexOf(this.#selectedQuestion);
      this.#selectQuestion(getAdjacentItem(this.#questions, index, key === "j" ? 1 : -1));
    } else if (key === "escape") {
      this.#selectQuestion(null);
    } else if (key === "c") {
      this.#form.comment.focus();
    } else {
      return false;
    }
    return true;
  }

  /** Returns the function that `key` runs to answer, activate a control or submit, or null if there is none. */
  #findCommand(key, { shiftKey }) {
    const question = this.#findQuestionByKey(key);
    if (question && this.#isReadOnly) return () => this.#selectQuestion(question);
    if (question) return () => this.#markQuestion(question, getAnswerSide(key, { shiftKey }));
    const control = this.#form.querySelector(`[data-key="${CSS.escape(key)}"]:not([hidden])`);
    if (control) return () => control.click();
    if (key === "enter") return () => this.submit();
    return null;
  }

  #handleClick(event) {
    const { target } = event;
    if (target.closest(".name")) {
      const question = this.#findQuestionContaining(target);
      this.#selectQuestion(question === this.#selectedQuestion ? null : question);
    }
    const { action, index } = target.closest("[data-action]")?.dataset ?? {};
    this.#runAction(action, index);
    // With the focus left on an answer, the arrow keys would change it instead of scrolling the note.
    if (!this.#isSending && isPointerClick(event) && target.matches("button, [type=radio]") && action !== "keys") {
      this.viewer.focus();
    }
  }

  #runAction(action, evidenceIndex) {
    if (action === "submit") {
      this.submit();
    } else if (action === "put-off") {
      this.#finish("put-off");
    } else if (action === "cancel") {
      this.draftSync.cancelAction();
    } else if (action === "keys") {
      document.getElementById("keys").showModal();
    } else if (action === "attach" && !this.#isSending) {
      attachSelectedText(this.#selectedQuestion);
      this.#recordChange();
    } else if (action === "detach" && !this.#isSending) {
      this.#selectedQuestion.removeEvidence(evidenceIndex);
      this.#recordChange();
    }
  }

  #handleInput(control) {
    const question = this.#findQuestionContaining(control);
    if (question) {
      question.answer = control.value;
      attachSelectedText(question);
      this.#selectQuestion(question);
    }
    if (control.matches("select:hover")) {
      this.viewer.focus();
    }
    this.#recordChange();
  }

  #findQuestionByKey(key) {
    if (key === "x" || key === "-") return this.#selectedQuestion;
    return this.#questions.find(({ row }) => row.dataset.digit === key);
  }

  #findQuestionContaining(element) {
    return this.#questions.find(({ row }) => row.contains(element));
  }

  #getActionButton(action) {
    return this.#form.querySelector(`[data-action=${action}]`);
  }

  #selectQuestion(question) {
    this.#selectedQuestion = question;
    const group = question?.row.dataset.group ?? "";
    for (const { row } of this.#questions) {
      row.classList.toggle("chosen", row === question?.row);
    }
    for (const section of this.#form.querySelectorAll("[data-for]")) {
      section.hidden = section.dataset.for !== group;
    }
    question?.row.scrollIntoView({ block: "nearest" });
    this.updateAttachButton();
  }

  /** Attaches any selected text to `question`, and moves to its next answer on `side`. */
  #markQuestion(question, side) {
    this.#selectQuestion(question);
    if (question.getAnswers(side).length === 0) {
      this.#showFeedback(
        `The scale of ${question.phenotypeName} has no unsure answer, so nothing was changed. ` +
          "Choose the nearest answer, and explain in a comment.",
      );
      return;
    }
    const wasAttached = attachSelectedText(question);
    const onlyAddsEvidence = wasAttached && question.isMarked && side === "positive";
    if (!onlyAddsEvidence) {
      question.cycleAnswer(side);
    }
    this.#recordChange();
  }

  #recordChange() {
    this.#hasChanged = true;
    this.#render();
    this.#showFeedback("");
    this.draftSync.recordChange();
  }

  /** Sends `action`. The next chart appears only once the server has acknowledged it. */
  async #finish(action, answers) {
    if (this.#isSending) return;
    this.#isSending = true;
    this.viewer.focus();
    const responseBody = await this.draftSync.sendAction(action, answers);
    if (!responseBody) {
      this.#isSending = false;
      this.#updateControls();
      return;
    }
    this.draftSync.close();
    this.#onFinished(responseBody, action === "submit" ? "The last chart is saved" : "Put off until last");
  }

  #readAnswers({ useDefaults = false } = {}) {
    return {
      last_note_id: this.#data.last_note_id,
      comment: this.#form.comment.value,
      unusable: this.#form.unusable.checked,
      seconds: getActiveSeconds(),
      answers: this.#questions.map((question) => question.serialize({ useDefault: useDefaults })),
    };
  }

  #writeAnswers({ comment, unusable, seconds, answers = [] }) {
    this.#form.comment.value = comment;
    this.#form.unusable.checked = unusable;
    resetActiveTime(seconds);
    for (const { meaning_key: meaningKey, answer, evidence } of answers) {
      const question = this.#questions.find((candidate) => candidate.meaningKey === meaningKey);
      if (question) {
        question.answer = answer;
        question.evidence = evidence;
      }
    }
  }

  #render() {
    const evidenceRanges = this.#questions.flatMap((question) => question.render());
    CSS.highlights.set("evidence", new Highlight(...evidenceRanges));
    const verb = this.#data.submitted ? "Amend" : "Submit";
    const label = this.#form.unusable.checked ? `${verb} as unusable` : `${verb}: ${describeAnswers(this.#questions)}`;
    this.#form.querySelector(".primary span").textContent = label;
    this.#updateControls();
  }

  #updateControls() {
    const isLocked = this.#isSending || this.#isReadOnly;
    for (const control of this.#form.querySelectorAll(".options input, select, .quotes button, [name=unusable]")) {
      control.disabled = isLocked;
    }
    this.#form.comment.readOnly = isLocked;
    for (const control of this.#form.querySelectorAll("[data-editing]")) {
      control.hidden = this.#isReadOnly;
    }
    this.#form.querySelector("[data-next-chart]").hidden = !this.#isReadOnly;
  }

  #showState({ statusText, errorMessage = "", hasFailed = false, isReadOnly = false, isCancellable = false }) {
    const statusOutput = this.#form.querySelector(".saving");
    statusOutput.value = statusText;
    statusOutput.classList.toggle("failed", hasFailed);
    const message = isReadOnly ? `${errorMessage} These answers cannot be changed.` : errorMessage;
    const alert = this.#form.querySelector("[role=alert]");
    // A screen reader would announce an unchanged message again at each retry.
    if (alert.textContent !== message) {
      alert.textContent = message;
    }
    alert.hidden = !message;
    this.#getActionButton("cancel").hidden = !isCancellable;
    this.#isReadOnly ||= isReadOnly;
    this.#updateControls();
  }

  #showFeedback(message) {
    const feedback = this.#form.querySelector("[data-key-feedback]");
    feedback.textContent = message;
    feedback.hidden = !message;
  }
}

/** Adds the selected note text to the evidence of `question`. Returns whether any text was selected. */
function attachSelectedText(question) {
  const span = getSelectedSpan();
  if (!span) return false;
  question.addEvidence(span);
  getSelection().removeAllRanges();
  return true;
}

/** Pressing a control would otherwise clear the selection that it is about to attach. */
function preserveTextSelection(event) {
  if (event.target.closest("button, .options") && getSelectedSpan()) {
    event.preventDefault();
  }
}

function getAnswerSide(key, { shiftKey }) {
  if (key === "-") return "negative";
  return shiftKey ? "senior" : "positive";
}

function describeSavedState({ drafted, submitted }, { isReadOnly }) {
  if (drafted && !isReadOnly) return "Draft restored";
  return submitted ? "Submitted" : "";
}

/** Returns the counts of the answers that a submit would send, such as "2 yes, the other 8 no". */
function describeAnswers(questions) {
  const markedQuestions = questions.filter((question) => question.isMarked);
  const unmarkedQuestions = questions.filter((question) => !question.isMarked);
  const questionsByAnswer = Map.groupBy(markedQuestions, (question) => question.answer);
  const parts = [...questionsByAnswer].map(([answer, group]) => `${group.length} ${answer}`);
  if (unmarkedQuestions.length > 0) {
    const defaultAnswers = new Set(unmarkedQuestions.map((question) => question.defaultAnswer));
    const quantifier = markedQuestions.length > 0 ? "the other" : "all";
    parts.push(`${quantifier} ${unmarkedQuestions.length} ${[...defaultAnswers].join(" or ")}`);
  }
  return parts.join(", ");
}
