// Sends one worksheet's writes to the server in order, retries them, and reports which are acknowledged.
// A write's action is "draft", "submit" or "put-off".

import { getCsrfHeaders } from "../lib/csrf.js";
import { waitForTimeout } from "../lib/dom.js";
import { loadSnapshot, removeSnapshot, storeSnapshot } from "./draft-storage.js";

const DRAFT_DELAY_MS = 400;
const RETRY_DELAY_MS = 3000;
const REQUEST_TIMEOUT_MS = 20_000;
const MAX_PREDECESSORS = 20;
// Browsers reject keepalive requests once their bodies total 64 KiB, and a character can take three bytes.
const MAX_KEEPALIVE_LENGTH = 20_000;

const NO_RESPONSE = 0;
const HTTP_OK = 200;
const HTTP_FORBIDDEN = 403;
const HTTP_NOT_FOUND = 404;
const TRANSIENT_STATUSES = [NO_RESPONSE, 408, 429];

const NO_RESPONSE_MESSAGE = "The server has not answered. This page keeps trying until it does.";
const REJECTION_MESSAGES = {
  [HTTP_FORBIDDEN]: "You are signed out. Reload to sign in: this tab keeps your answers.",
  [HTTP_NOT_FOUND]: "This chart is no longer assigned to you.",
};
const STATUS_TEXTS = {
  draft: { failed: "Not saved" },
  submit: { pending: "Submitting…", failed: "Not submitted" },
  "put-off": { pending: "Saving…", failed: "Not put off" },
};

export class DraftSync {
  /** Whether the latest write failed, so that leaving the page could lose work. */
  isFailing = false;
  #url;
  #worksheet;
  #readAnswers;
  #showState;
  /** Identifies this page load. The server orders one editor's writes by their sequence numbers. */
  #editor = Math.random().toString(36).slice(2) + Date.now().toString(36);
  /** By editor, the last sequence number that earlier pages in this tab sent. */
  #predecessors = {};
  #sequence = 0;
  /** The lowest sequence number whose write contains the latest change, or 0 before any change. */
  #requiredSequence = 0;
  #acknowledgedSequence = 0;
  /** The AbortController of a submit or put-off that has not been answered. */
  #pendingAction = null;
  #isClosed = false;
  #draftTimer;

  /** `worksheet` is as the server rendered it, `readAnswers` returns the current answers, and `showState` displays. */
  constructor({ url, worksheet, readAnswers, showState }) {
    this.#url = url;
    this.#worksheet = worksheet;
    this.#readAnswers = readAnswers;
    this.#showState = showState;
  }

  get #hasUnsavedChanges() {
    return this.#acknowledgedSequence < this.#requiredSequence;
  }

  /**
   * Continues from the previous page in this tab, whose last write may arrive after this page was rendered.
   * Returns `restoredAnswers`, which this page lacks, or `wasSuperseded` if another tab overwrote unsaved ones.
   */
  recoverSnapshot() {
    const snapshot = loadSnapshot(this.#url);
    if (!snapshot) return {};
    const { revision, last_editor: lastEditor, last_sequence: lastSequence } = this.#worksheet;
    if (revision !== snapshot.revision && lastSequence > (snapshot.sequences[lastEditor] ?? -1)) {
      removeSnapshot(this.#url);
      return { wasSuperseded: snapshot.unsaved };
    }
    this.#predecessors = Object.fromEntries(Object.entries(snapshot.sequences).slice(-MAX_PREDECESSORS));
    const isRendered = lastEditor === snapshot.editor && lastSequence >= snapshot.requiredSequence;
    if (!isRendered) return { restoredAnswers: snapshot.sheet };
    storeSnapshot(this.#url, { ...snapshot, sheet: null, unsaved: false });
    return {};
  }

  /** Stores the current answers in the tab, and schedules a draft. */
  recordChange() {
    this.#requiredSequence = this.#sequence + 1;
    this.#storeSnapshot();
    this.#showState({ statusText: "Saving…" });
    this.#scheduleDraft(DRAFT_DELAY_MS);
  }

  /** Sends unsaved changes now. A pending action already contains them, and a later draft would invalidate it. */
  flushDraft() {
    if (this.#hasUnsavedChanges && !this.#pendingAction) {
      this.#sendDraft();
    }
  }

  /** Retries `action` until the server answers. Resolves to the response body, or to null if rejected or cancelled. */
  async sendAction(action, answers = this.#readAnswers()) {
    this.#pendingAction = new AbortController();
    const { signal } = this.#pendingAction;
    this.#showState({ statusText: STATUS_TEXTS[action].pending });
    while (!signal.aborted) {
      const response = await this.#sendWrite(action, answers, signal);
      if (signal.aborted) break;
      if (response.status === HTTP_OK) {
        this.#pendingAction = null;
        return response.body;
      }
      this.#reportFailure(action, response);
      if (!isTransient(response.status)) {
        this.#pendingAction = null;
        // The answers of a rejected submit, such as one to changed questions, are still saved as a draft.
        if (this.#hasUnsavedChanges) {
          this.#sendWrite("draft", this.#readAnswers());
        }
        break;
      }
      await waitForTimeout(RETRY_DELAY_MS, signal);
    }
    return null;
  }

  /** Stops retrying. The draft that follows makes the server reject an attempt that is still in transit. */
  cancelAction() {
    this.#pendingAction?.abort();
    this.#pendingAction = null;
    this.recordChange();
  }

  /** Stops sending drafts and deletes the snapshot. Call it when the page moves to another worksheet. */
  close() {
    clearTimeout(this.#draftTimer);
    this.#isClosed = true;
    removeSnapshot(this.#url);
  }

  #scheduleDraft(delay) {
    clearTimeout(this.#draftTimer);
    this.#draftTimer = setTimeout(() => this.#sendDraft(), delay);
  }

  async #sendDraft() {
    const response = await this.#sendWrite("draft", this.#readAnswers());
    if (this.#isClosed || this.#pendingAction || response.sequence < this.#sequence) return;
    if (response.status !== HTTP_OK) {
      this.#reportFailure("draft", response);
      if (isTransient(response.status)) {
        this.#scheduleDraft(RETRY_DELAY_MS);
      }
    } else if (!this.#hasUnsavedChanges) {
      const statusText = response.body.submitted ? "Draft saved. Submit to amend" : "Draft saved";
      this.#showState({ statusText, errorMessage: response.body.warning });
    }
  }

  /** Resolves to the response's `status` and `body`, and the write's `sequence`. */
  async #sendWrite(action, answers, signal) {
    clearTimeout(this.#draftTimer);
    this.#sequence += 1;
    const sequence = this.#sequence;
    this.#storeSnapshot();
    const payload = {
      ...answers,
      revision: this.#worksheet.revision,
      editor: this.#editor,
      sequence,
      predecessors: this.#predecessors,
    };
    const response = await postJson(`${this.#url}${action}/`, payload, signal);
    if (response.status === HTTP_OK && !this.#isClosed) {
      this.isFailing = false;
      this.#acknowledgedSequence = Math.max(this.#acknowledgedSequence, sequence);
      this.#storeSnapshot();
    }
    return { ...response, sequence };
  }

  #reportFailure(action, { status, body }) {
    const statusText = STATUS_TEXTS[action].failed;
    this.isFailing = !body?.read_only;
    if (isTransient(status)) {
      const isCancellable = action !== "draft";
      const errorMessage = body?.detail ?? (isCancellable ? NO_RESPONSE_MESSAGE : "");
      this.#showState({ statusText: `${statusText}. Retrying…`, errorMessage, hasFailed: true, isCancellable });
    } else {
      const defaultMessage = REJECTION_MESSAGES[status] ?? `The server rejected the request with status ${status}.`;
      const isReadOnly = body?.read_only || status === HTTP_NOT_FOUND;
      this.#showState({ statusText, errorMessage: body?.detail ?? defaultMessage, hasFailed: true, isReadOnly });
    }
  }

  /** The answers stay after the server acknowledges them, since a reload may already have rendered the older ones. */
  #storeSnapshot() {
    storeSnapshot(this.#url, {
      revision: this.#worksheet.revision,
      editor: this.#editor,
      sequences: { ...this.#predecessors, [this.#editor]: this.#sequence },
      requiredSequence: this.#requiredSequence,
      unsaved: this.#hasUnsavedChanges,
      sheet: this.#requiredSequence ? this.#readAnswers() : null,
    });
  }
}

function isTransient(status) {
  return status >= 500 || TRANSIENT_STATUSES.includes(status);
}

/** Resolves to the response's `status` and its parsed JSON `body`, if it has one. It never rejects. */
async function postJson(url, payload, cancelSignal) {
  const body = JSON.stringify(payload);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), REQUEST_TIMEOUT_MS);
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...getCsrfHeaders() },
      body,
      redirect: "manual",
      keepalive: body.length < MAX_KEEPALIVE_LENGTH,
      signal: cancelSignal ? AbortSignal.any([timeout.signal, cancelSignal]) : timeout.signal,
    });
    // The only redirect is to the sign-in page.
    if (response.type === "opaqueredirect") return { status: HTTP_FORBIDDEN };
    if (response.headers.get("Content-Type") === "application/json") {
      return { status: response.status, body: await response.json() };
    }
    return { status: response.ok ? NO_RESPONSE : response.status };
  } catch {
    return { status: NO_RESPONSE };
  } finally {
    clearTimeout(timer);
  }
}
