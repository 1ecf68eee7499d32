// The behaviour of every page. A page with its own entry module imports this one first.

import "./accounts/idle-timeout.js";
import "./jobs/completion.js";
import "./forms/submission.js";

function printPage({ target }) {
  if (target.closest("[data-print]")) {
    print();
  }
}

/** A button with `data-copy="id"` copies the value of the field with that id. */
async function copyFieldValue({ target }) {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const field = document.getElementById(button.dataset.copy);
  field.select();
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value);
  button.textContent = "Copied";
}

/** The server also rejects an oversized upload, but it can only do so by closing the connection. */
function validateUploadSize({ target: input }) {
  if (!input.dataset.maxBytes) return;
  const totalBytes = [...input.files].reduce((total, file) => total + file.size, 0);
  const isTooLarge = totalBytes > Number(input.dataset.maxBytes);
  input.setCustomValidity(isTooLarge ? "This file is too large to upload. Gzip it, or import it by command." : "");
  input.reportValidity();
}

/** An htmx request that was redirected to the sign-in page must not swap that page into its target. */
function reloadOnSignInRedirect({ detail }) {
  if (new URL(detail.xhr.responseURL).searchParams.has("next")) {
    detail.shouldSwap = false;
    location.reload();
  }
}

function confirmSubmission(event) {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
  }
}

/** A field with `data-when="name=one two"` is visible only while the field `name` has one of those values. */
function updateConditionalFields() {
  for (const field of document.querySelectorAll("[data-when]")) {
    const [name, values] = field.dataset.when.split("=");
    field.closest(".field").hidden = !values.split(" ").includes(field.form.elements[name].value);
  }
}

document.addEventListener("click", printPage);
document.addEventListener("click", copyFieldValue);
document.addEventListener("change", validateUploadSize);
document.addEventListener("htmx:beforeSwap", reloadOnSignInRedirect);
document.addEventListener("submit", confirmSubmission);
document.addEventListener("input", updateConditionalFields);
updateConditionalFields();
