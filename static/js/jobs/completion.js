// When a polled job ends, the server requests a page load. That must neither discard input nor cancel a navigation.

import { isEdited, storeFormInput } from "../forms/input-storage.js";
import { createElement } from "../lib/dom.js";

// A download starts like a navigation but never unloads the page, so the wait for a navigation has to expire.
const NAVIGATION_TIMEOUT_MS = 10_000;
const POLLER_SELECTOR = "[hx-trigger]:is(.running, [role=status])";

const touchedFields = new Set();
let navigationDeadline = 0;
let isLoadingPage = false;

/** A form that came back with errors holds unsaved input as its default values, and a reload would submit it again. */
function hasUnsavedInput() {
  if (document.querySelector(".errorlist, .notice.error[role=alert]")) return true;
  return [...touchedFields].some((field) => field.isConnected && isEdited(field));
}

function recordInput({ target }) {
  if (target.form) {
    touchedFields.add(target);
  }
  if (isLoadingPage) {
    storeFormInput(null);
  }
}

function recordNavigation() {
  navigationDeadline = Date.now() + NAVIGATION_TIMEOUT_MS;
}

/** Navigates to `url`, or reloads the page if it is null. */
function loadPage(url) {
  isLoadingPage = true;
  if (url) {
    location.assign(url);
  } else {
    location.reload();
  }
}

function createRefreshNotice(url) {
  const button = createElement("button", { type: "button" }, "Refresh the page");
  button.addEventListener("click", () => {
    storeFormInput(null);
    location.replace(url ?? location.pathname + location.search);
  });
  const message = "The job has ended. This page was not refreshed, so that you keep what you have entered. ";
  return createElement("p", { className: "notice", role: "status" }, message, button);
}

/** `outcomeHtml` is the job's finished card, or empty if `poller` is not in a card. */
function showOutcomeInPlace(poller, outcomeHtml, url) {
  const card = new DOMParser().parseFromString(outcomeHtml, "text/html").querySelector(".card");
  const notice = createRefreshNotice(url);
  if (card) {
    card.append(notice);
    poller.closest(".card")?.replaceWith(card);
  } else {
    poller.replaceWith(notice);
  }
}

function handleJobEnd(event) {
  const { elt: element, xhr } = event.detail;
  const url = xhr.getResponseHeader("HX-Redirect");
  if (!url && !xhr.getResponseHeader("HX-Refresh")) return;
  event.preventDefault();
  const showOutcome = () => {
    if (element.matches(POLLER_SELECTOR) && hasUnsavedInput()) {
      showOutcomeInPlace(element, xhr.responseText, url);
    } else {
      loadPage(url);
    }
  };
  setTimeout(showOutcome, Math.max(0, navigationDeadline - Date.now()));
}

addEventListener("beforeunload", recordNavigation);
document.addEventListener("input", recordInput, { capture: true });
document.addEventListener("htmx:beforeOnLoad", handleJobEnd);
