// The entry module of the labelling page, which shows one worksheet after another without reloading.

import "../page.js";
import { addShortcutHandler } from "../lib/keyboard.js";
import { Worksheet } from "./worksheet.js";

const container = document.getElementById("sheet");
let worksheet = new Worksheet(container, showNextWorksheet);

/** Shows the worksheet `html` under `url`, or navigates to `url` if the server sent no further worksheet. */
function showNextWorksheet({ html, url }, statusText) {
  if (!html) {
    location.assign(url);
    return;
  }
  container.innerHTML = html;
  history.replaceState(null, "", url);
  worksheet = new Worksheet(container, showNextWorksheet, statusText);
}

/** Handles the keys that work in the comment field and in a select, where single-key shortcuts do not. */
function handleFieldKeydown(event) {
  if (!event.target.matches("[name=comment], select")) return;
  if (event.key === "Escape") {
    worksheet.viewer.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    worksheet.submit();
  }
}

function saveBeforeUnload(event) {
  worksheet.draftSync.flushDraft();
  if (worksheet.draftSync.isFailing) {
    event.preventDefault();
  }
}

/** A page from the back/forward cache has an old revision, and its writes would be rejected as another tab's. */
function reloadCachedPage({ persisted }) {
  if (persisted) {
    location.reload();
  }
}

addShortcutHandler((key, event) => worksheet.handleShortcut(key, event));
document.addEventListener("selectionchange", () => worksheet.updateAttachButton());
document.addEventListener("keydown", handleFieldKeydown);
addEventListener("beforeunload", saveBeforeUnload);
// After an idle timeout nobody is there to confirm the navigation, and the tab's snapshot holds the unsaved answers.
addEventListener("signed-out", () => removeEventListener("beforeunload", saveBeforeUnload));
addEventListener("pageshow", reloadCachedPage);
