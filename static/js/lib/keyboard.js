// Single-key shortcuts. They are ignored while a text field has focus or a dialog is open.

const TEXT_ENTRY_SELECTOR = "input:not([type=radio], [type=checkbox]), textarea, select";

/** Calls `handler(key, event)` for each shortcut. The handler returns true to prevent the key's default action. */
export function addShortcutHandler(handler) {
  document.addEventListener("keydown", (event) => {
    if (isShortcut(event) && handler(getShortcutKey(event), event)) {
      event.preventDefault();
    }
  });
}

/**
 * Returns the element of `items` that is `direction` (1 or -1) away from `index`, and wraps around at both ends.
 * An `index` of -1 means no current element, and gives the first or the last.
 */
export function getAdjacentItem(items, index, direction) {
  if (index < 0) {
    return items.at(direction > 0 ? 0 : -1);
  }
  return items.at((index + direction) % items.length);
}

function isShortcut(event) {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  return !hasModifier && !event.target.matches(TEXT_ENTRY_SELECTOR) && !document.querySelector("dialog[open]");
}

/** Digits are matched by physical key, so that they work with Shift and on layouts that need Shift to type them. */
function getShortcutKey(event) {
  // Without NumLock, the keypad only scrolls.
  const digitPattern = event.getModifierState("NumLock") ? /^(?:Digit|Numpad)(\d)$/ : /^Digit(\d)$/;
  return event.code.match(digitPattern)?.[1] ?? event.key.toLowerCase();
}
