// Prevents accidental submissions of every POST form. The server deduplicates those that still arrive twice.

import { getCsrfHeaders, getCsrfToken } from "../lib/csrf.js";
import { createElement } from "../lib/dom.js";
import { getUserId, listEditableFields, restoreFormInput, storeFormInput } from "./input-storage.js";

// A download never unloads the page, so the block on a repeated submission has to expire.
const REPEAT_TIMEOUT_MS = 10_000;

const initialCsrfToken = getCsrfToken();

let enterTarget = null;
let lastSubmission = null;
let hasSubmitted = false;
let isClickFromPreviousPage = restoreFormInput();

function isPostForm(form) {
  return form?.matches("[method=post]");
}

/** Enter submits from a marked field, a keyboard panel, a password form, or a form of one text field and one button. */
function allowsImplicitSubmission(field) {
  const { form } = field;
  if (field.closest("[data-submit-on-enter]") || form.matches(".answering, :has([type=password])")) return true;
  const buttons = [...form.elements].filter((element) => element.type === "submit");
  const isTextField = field.matches("input:not([type=checkbox], [type=radio])");
  return isTextField && listEditableFields(form).length <= 1 && buttons.length <= 1;
}

function isAccidental({ target: form, submitter, timeStamp }) {
  if (enterTarget?.form === form && !allowsImplicitSubmission(enterTarget)) return true;
  const isSameControl = lastSubmission?.form === form && lastSubmission.submitter === submitter;
  return isSameControl && timeStamp - lastSubmission.timeStamp < REPEAT_TIMEOUT_MS;
}

function recordEnterTarget({ type, key, target }) {
  const isEnterInField = type === "keydown" && key === "Enter" && target.matches("input:not([type=submit]), select");
  enterTarget = isEnterInField ? target : null;
}

function cancelAccidentalSubmission(event) {
  if (!isPostForm(event.target) || !isAccidental(event)) return;
  event.preventDefault();
  event.stopPropagation();
}

function recordSubmission({ target: form, submitter, timeStamp, defaultPrevented }) {
  if (!isPostForm(form) || defaultPrevented) return;
  lastSubmission = { form, submitter, timeStamp };
  hasSubmitted = true;
  storeFormInput(form);
  if (isCsrfTokenStale()) {
    appendCsrfToken(form);
  }
}

function clearLastSubmission() {
  lastSubmission = null;
}

/** Signing in again in another tab rotates the cookie, which invalidates the tokens in this page. */
function isCsrfTokenStale() {
  return Boolean(getUserId()) && getCsrfToken() !== initialCsrfToken;
}

/** Django validates the last token. The page's own token stays, since it identifies the submission. */
function appendCsrfToken(form) {
  if (form.lastElementChild?.value === getCsrfToken()) return;
  form.append(createElement("input", { type: "hidden", name: "csrfmiddlewaretoken", value: getCsrfToken() }));
}

function refreshHtmxCsrfToken({ detail }) {
  if (!isCsrfTokenStale()) return;
  Object.assign(detail.headers, getCsrfHeaders());
  delete detail.parameters.csrfmiddlewaretoken;
}

/** With a fast server, the second click of a double click lands on the next page, on whatever is under the pointer. */
function cancelSecondClick(event) {
  if (event.detail <= 1) {
    isClickFromPreviousPage = false;
  }
  if (!isClickFromPreviousPage) return;
  event.preventDefault();
  event.stopPropagation();
}

/** A page from the back/forward cache has a used token, so the server would treat a new submission as a duplicate. */
function reloadSubmittedPage({ persisted }) {
  if (persisted && hasSubmitted) {
    location.reload();
  }
}

for (const type of ["keydown", "keyup", "pointerdown"]) {
  addEventListener(type, recordEnterTarget, { capture: true });
}
addEventListener("click", cancelSecondClick, { capture: true });
addEventListener("submit", cancelAccidentalSubmission, { capture: true });
addEventListener("submit", recordSubmission);
addEventListener("htmx:configRequest", refreshHtmxCsrfToken);
addEventListener("input", clearLastSubmission);
addEventListener("pageshow", reloadSubmittedPage);
