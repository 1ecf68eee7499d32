// Helpers for elements, form fields and timers.

export function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

export function isCheckable(field) {
  return field.type === "radio" || field.type === "checkbox";
}

/** Returns whether a click `event` came from a pointer. Keyboard activation has a click count of 0. */
export function isPointerClick(event) {
  return event.detail > 0;
}

/** Resolves after `milliseconds`, or as soon as the optional `signal` aborts. */
export function waitForTimeout(milliseconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, milliseconds);
    signal?.addEventListener("abort", resolve, { once: true });
  });
}
