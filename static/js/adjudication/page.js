// The entry module of the adjudication page, on which a senior decides each disputed phenotype of a chart.

import "./shortcuts.js";
import { isPointerClick } from "../lib/dom.js";
import { addShortcutHandler, getAdjacentItem } from "../lib/keyboard.js";
import { NoteViewer } from "../notes/viewer.js";

const viewer = new NoteViewer(document.querySelector(".viewer"));
const form = document.querySelector(".panel");
const disputes = [...form.querySelectorAll(".case")];
let selectedDispute = null;
/** The dispute that a shortcut just decided. The selection has moved on, but a reason still belongs to this one. */
let lastDecidedDispute = null;

function selectDispute(dispute) {
  if (dispute === selectedDispute) return;
  selectedDispute = dispute;
  for (const element of disputes) {
    element.classList.toggle("chosen", element === dispute);
  }
  dispute.scrollIntoView({ block: "nearest" });
  viewer.showGroup(dispute.dataset.group);
  const quote = dispute.querySelector("[data-mark]");
  if (quote) {
    viewer.jumpToMark(quote.dataset.mark);
  } else {
    viewer.jumpToAdjacentMark(1);
  }
}

function selectAdjacentDispute(direction) {
  lastDecidedDispute = null;
  selectDispute(getAdjacentItem(disputes, disputes.indexOf(selectedDispute), direction));
}

/** Checks `radio` in the selected dispute, and selects the first undecided dispute. */
function decideDispute(radio) {
  radio.checked = true;
  lastDecidedDispute = selectedDispute;
  selectDispute(disputes.find((dispute) => !dispute.querySelector(":checked")) ?? selectedDispute);
}

function handleClick(event) {
  const { target } = event;
  if (isPointerClick(event) && target.matches("[type=radio]")) {
    viewer.focus();
  }
  const dispute = target.closest(".case");
  if (dispute) {
    selectDispute(dispute);
  }
  if (target.dataset.mark) {
    viewer.jumpToMark(target.dataset.mark);
  }
}

function handleShortcut(key, event) {
  if (key === "enter" && event.target.matches("a, button")) return false;
  const radio = selectedDispute.querySelector(`[data-choice="${CSS.escape(key)}"]`);
  if (event.repeat && (radio || key === "enter")) return true;
  if (radio) {
    decideDispute(radio);
  } else if (key === "enter") {
    form.requestSubmit();
  } else if (key === "r") {
    (lastDecidedDispute ?? selectedDispute).querySelector("[name^=reason]").focus();
  } else if (key === "j" || key === "k") {
    selectAdjacentDispute(key === "j" ? 1 : -1);
  } else {
    return viewer.handleShortcut(key);
  }
  return true;
}

function preventRepeatedSubmission(event) {
  if (form.ariaBusy) {
    event.preventDefault();
  }
  form.ariaBusy = true;
}

function focusViewerOnEscape({ key }) {
  if (key === "Escape") {
    viewer.focus();
  }
}

form.addEventListener("click", handleClick);
form.addEventListener("submit", preventRepeatedSubmission);
form.addEventListener("keydown", focusViewerOnEscape);
addShortcutHandler(handleShortcut);
selectDispute(disputes[0]);
viewer.focus();
