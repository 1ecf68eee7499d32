// The entry module of the chart page. Its panel selects a phenotype, jumps to its phrases, and confirms or rejects it.

import "../page.js";
import { CorrectionToolbar } from "../corrections/toolbar.js";
import { addShortcutHandler } from "../lib/keyboard.js";
import { NoteViewer } from "../notes/viewer.js";

const SEARCH_GROUP = "search";

const viewer = new NoteViewer(document.querySelector(".viewer"));
const panel = document.querySelector(".panel");
const toolbarForm = document.querySelector("form.correcting");
const toolbar = toolbarForm && new CorrectionToolbar(toolbarForm, viewer, refreshChart);
let selectedGroup = "";
let htmxLoaded;

function renderPanel() {
  for (const row of panel.querySelectorAll(".row")) {
    row.ariaPressed = row.dataset.group === selectedGroup;
  }
  for (const section of panel.querySelectorAll("[data-for]")) {
    section.hidden = section.dataset.for !== selectedGroup;
  }
}

/** Fetches the marks again. The panel refers to marks by index, so it is replaced with them. */
async function refreshChart() {
  await viewer.loaded;
  const page = await viewer.refresh(location.href);
  if (!page) {
    location.reload();
    return;
  }
  panel.querySelector(".details").replaceChildren(...page.querySelector(".details").children);
  renderPanel();
}

/** Shows the marks of `group` and jumps to its first phrase. An unknown `group` shows all groups. */
function selectGroup(group) {
  const section = panel.querySelector(`[data-for="${CSS.escape(group)}"]`);
  selectedGroup = section ? group : "";
  renderPanel();
  viewer.showGroup(selectedGroup);
  // A span that is waiting for its phenotype must stay in view.
  if (toolbar?.selectPhenotype(selectedGroup) && toolbar.hasSpan) return;
  if (selectedGroup === SEARCH_GROUP) {
    jumpToFirstSearchMatch();
  } else if (selectedGroup) {
    panel.querySelector(`[data-for="${selectedGroup}"] .phrase`)?.click();
  }
}

async function jumpToFirstSearchMatch() {
  await viewer.loaded;
  if (selectedGroup === SEARCH_GROUP) {
    viewer.jumpToAdjacentMark(1);
  }
}

/** Loads htmx on first use, since most views of this page do not need it. */
function loadHtmx() {
  htmxLoaded ??= new Promise((resolve) => {
    const script = document.importNode(document.getElementById("htmx").content.firstElementChild);
    script.addEventListener("load", resolve);
    document.head.append(script);
  });
  return htmxLoaded;
}

async function requestSecondOpinion(button) {
  button.disabled = true;
  await loadHtmx();
  try {
    await htmx.ajax("POST", button.dataset.secondOpinion, { source: button, swap: "outerHTML" });
  } finally {
    button.disabled = false;
  }
}

function handlePanelClick({ target }) {
  if (target.dataset.secondOpinion) {
    requestSecondOpinion(target);
  }
  const { group, mark: markIndex } = target.closest(".row, .phrase")?.dataset ?? {};
  if (group) {
    selectGroup(group === selectedGroup ? "" : group);
  }
  if (markIndex) {
    viewer.jumpToMark(markIndex);
  }
}

function handleShortcut(key, event) {
  if (key === "escape" && !toolbar?.clearTextSelection()) {
    selectGroup("");
  }
  const control = document.querySelector(`main [data-key="${CSS.escape(key)}"]:not([hidden])`);
  if (!control) return viewer.handleShortcut(key);
  // A key that is held down must not submit decisions on charts that nobody has read.
  if (!(event.repeat && control.form)) {
    control.click();
  }
  return true;
}

panel.addEventListener("click", handlePanelClick);
addShortcutHandler(handleShortcut);
selectGroup(location.hash.slice(1) || panel.dataset.chosen);
viewer.focus();
