// The adjudication shortcuts that activate a link or button: later, undo and amend.
// It is also the entry module of the page that is shown when no dispute is left.

import "../page.js";
import { addShortcutHandler } from "../lib/keyboard.js";

function activateControl(key, event) {
  const control = document.querySelector(`main [data-key="${CSS.escape(key)}"]`);
  if (!event.repeat) {
    control?.click();
  }
  return Boolean(control);
}

addShortcutHandler(activateControl);
