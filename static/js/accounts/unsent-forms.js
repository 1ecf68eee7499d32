// Preserves the input of a form whose session timed out, in the tab's sessionStorage, until its user signs in again.

import { isStorable } from "../forms/input-storage.js";
import { isCheckable } from "../lib/dom.js";

const FORM_SELECTOR = "form[method=post]:has(textarea), form[method=post].answering";
const EXCLUDED_TYPES = ["hidden", "password", "file", "submit", "button", "fieldset"];

const touchedFields = new WeakSet();

/** Unedited fields are omitted, so that values which another user has saved meanwhile are not overwritten. */
export function storeUnsentForms(userId) {
  const editedFields = listFields().filter(isEdited).filter(isStorable);
  const entries = editedFields.map((field) => [getFieldKey(field), field[getStateProperty(field)]]);
  if (entries.length > 0) {
    sessionStorage.setItem(getStorageKey(userId), JSON.stringify(entries));
  }
}

export function restoreUnsentForms(userId) {
  const storageKey = getStorageKey(userId);
  const valuesByKey = new Map(JSON.parse(sessionStorage.getItem(storageKey)));
  sessionStorage.removeItem(storageKey);
  const storedFields = listFields().filter((field) => valuesByKey.has(getFieldKey(field)));
  for (const field of storedFields) {
    field[getStateProperty(field)] = valuesByKey.get(getFieldKey(field));
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function listFields() {
  return [...document.querySelectorAll(FORM_SELECTOR)]
    .flatMap((form) => [...form.elements])
    .filter((field) => field.name && !EXCLUDED_TYPES.includes(field.type));
}

function isEdited(field) {
  return isCheckable(field) ? field.checked !== field.defaultChecked : touchedFields.has(field);
}

function getStorageKey(userId) {
  return `unsent:${userId}:${location.pathname}`;
}

function getFieldKey(field) {
  return isCheckable(field) ? `${field.name}=${field.value}` : field.name;
}

function getStateProperty(field) {
  return isCheckable(field) ? "checked" : "value";
}

document.addEventListener("input", ({ target }) => touchedFields.add(target));
