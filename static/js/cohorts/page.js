// The entry module of the search and cohort pages: the builder's condition rows, and shortcuts for lists of charts.

import "../page.js";
import { addShortcutHandler } from "../lib/keyboard.js";

const searchInput = document.querySelector(".search [type=search]");

/** Adds a row to the Django formset above `button`. If its last row was removed, that row is shown again. */
function addConditionRow(button) {
  const template = button.previousElementSibling;
  const container = template.previousElementSibling;
  const prefix = container.dataset.rows;
  const totalField = button.form.elements[`${prefix}-TOTAL_FORMS`];
  const rowCount = Number(totalField.value);
  const maxRowCount = Number(button.form.elements[`${prefix}-MAX_NUM_FORMS`].value);
  if (container.lastElementChild?.hidden) {
    container.lastElementChild.hidden = false;
  } else if (rowCount < maxRowCount) {
    container.insertAdjacentHTML("beforeend", template.innerHTML.replaceAll("__prefix__", rowCount));
    totalField.value = rowCount + 1;
  }
  container.lastElementChild.querySelector("select").focus();
}

/** A formset's rows are numbered without gaps, so `row` is only cleared and hidden. */
function removeConditionRow(row) {
  const select = row.querySelector("select");
  select.value = "";
  for (const input of row.querySelectorAll("input")) {
    input.value = "";
  }
  row.hidden = true;
  row.closest("fieldset").querySelector("[data-add]").focus();
  select.dispatchEvent(new Event("input", { bubbles: true }));
}

function handleClick({ target }) {
  if (target.matches("[data-add]")) {
    addConditionRow(target);
  } else if (target.matches("[data-remove]")) {
    removeConditionRow(target.closest(".condition"));
  }
}

/** Links a condition's value field to the datalist of the values that its selected attribute has in the notes. */
function linkValueSuggestions({ target }) {
  if (!target.matches(".condition-value input")) return;
  const { selectedIndex } = target.closest(".condition").querySelector("select");
  target.setAttribute("list", `values-${selectedIndex}`);
}

function focusAdjacentChartLink(direction) {
  const links = [...document.querySelectorAll(".clickable th a")];
  const index = Math.max(0, links.indexOf(document.activeElement) + direction);
  links[index]?.focus();
}

function handleShortcut(key) {
  const undoButton = document.querySelector(".undo button");
  if (key === "/" && searchInput) {
    searchInput.select();
  } else if (key === "u" && undoButton) {
    undoButton.click();
  } else if (key === "j" || key === "k") {
    focusAdjacentChartLink(key === "j" ? 1 : -1);
  } else {
    return false;
  }
  return true;
}

document.addEventListener("click", handleClick);
document.addEventListener("focusin", linkValueSuggestions);
addShortcutHandler(handleShortcut);
if (!document.querySelector(".found")) {
  searchInput?.focus();
}
