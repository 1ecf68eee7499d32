// Preserves unsaved input across the page load that follows a form submission: that of the page's other forms, and
// after an error that of the submitted form too. The next page load in the tab deletes the stored copy.

import { isCheckable } from "../lib/dom.js";

const STORAGE_KEY = "form-input";
const EXCLUDED_TYPES = ["hidden", "password", "file", "submit", "button", "fieldset", "output"];

/** Returns the signed-in user's primary key, or undefined on a page without a session. */
export function getUserId() {
  return document.getElementById("idle")?.dataset.user;
}

export function listEditableFields(form) {
  return [...form.elements].filter((field) => field.name && !field.readOnly && !EXCLUDED_TYPES.includes(field.type));
}

/** Returns whether `field` differs from the value that the server rendered. */
export function isEdited(field) {
  if (isCheckable(field)) return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== field.defaultValue;
  const options = [...field.options];
  const hasDefault = options.some((option) => option.defaultSelected);
  if (!hasDefault && !field.multiple) return field.selectedIndex > 0;
  return options.some((option) => option.selected !== option.defaultSelected);
}

/** A field that holds note text has the attribute `data-unstored`, and never reaches the browser's storage. */
export function isStorable(field) {
  return !("unstored" in field.dataset);
}

/** Stores the edited fields of every POST form. `submittedForm` is null if the page load is not a submission. */
export function storeFormInput(submittedForm) {
  const forms = listPostForms().map((form) => ({
    key: getFormKey(form),
    isSubmitted: form === submittedForm,
    values: readEditedValues(form),
  }));
  const editedForms = forms.filter(({ values }) => Object.keys(values).length > 0);
  const userId = getUserId();
  const storedInput = { userId, path: location.pathname, forms: userId ? editedForms : [] };
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(storedInput));
}

/** Restores and deletes the stored input. Returns whether this page load follows a form submission. */
export function restoreFormInput() {
  const storedInput = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  sessionStorage.removeItem(STORAGE_KEY);
  if (!storedInput) return false;
  if (storedInput.path !== location.pathname || storedInput.userId !== getUserId()) return true;

  const hasError = document.querySelector("main > .notice.error") !== null;
  const unsavedForms = storedInput.forms.filter((form) => hasError || !form.isSubmitted);
  const valuesByFormKey = new Map(unsavedForms.map((form) => [form.key, form.values]));
  for (const form of listPostForms()) {
    writeValues(form, valuesByFormKey.get(getFormKey(form)) ?? {});
  }
  return true;
}

function listPostForms() {
  return [...document.querySelectorAll("form[method=post]")];
}

/** Hidden fields are part of the key, so input never moves to the same form for another chart or revision. */
function getFormKey(form) {
  const hiddenValues = [...form.elements]
    .filter((field) => field.type === "hidden" && field.name !== "csrfmiddlewaretoken")
    .map((field) => [field.name, field.value]);
  const action = new URL(form.getAttribute("action") ?? "", location.href).pathname;
  return JSON.stringify([action, form.getAttribute("id"), hiddenValues]);
}

function getFieldKey(field, index) {
  return `${field.name}=${isCheckable(field) ? field.value : index}`;
}

/** Unedited fields are omitted, so that values which another user has saved meanwhile are not overwritten. */
function readEditedValues(form) {
  const values = {};
  for (const [index, field] of listEditableFields(form).entries()) {
    if (isEdited(field) && isStorable(field)) {
      values[getFieldKey(field, index)] = readField(field);
    }
  }
  return values;
}

function writeValues(form, values) {
  for (const [index, field] of listEditableFields(form).entries()) {
    const value = values[getFieldKey(field, index)];
    if (value !== undefined) {
      writeField(field, value);
    }
  }
}

function readField(field) {
  if (field.options) return [...field.selectedOptions].map((option) => option.value);
  return isCheckable(field) ? field.checked : field.value;
}

function writeField(field, value) {
  if (field.options) {
    for (const option of field.options) {
      option.selected = value.includes(option.value);
    }
  } else if (isCheckable(field)) {
    field.checked = value;
  } else {
    field.value = value;
  }
  field.closest("details")?.setAttribute("open", "");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
