// Warns before an idle session expires, and then clears the page. The server holds the expiry time that tabs share.

// Every page loads this module, and so deletes the acknowledged drafts of other pages.
import "../rating/draft-storage.js";
import { getCsrfHeaders } from "../lib/csrf.js";
import { restoreUnsentForms, storeUnsentForms } from "./unsent-forms.js";

const ACTIVITY_EVENTS = ["keydown", "pointerdown", "pointermove", "wheel", "touchmove", "scroll"];
const REQUEST_TIMEOUT_MS = 3000;
const MAX_TICK_INTERVAL_MS = 1000;
/** How many times more often the server is polled while the warning is due. */
const WARNING_POLL_FACTOR = 6;

/** All times and durations are in milliseconds. */
class IdleMonitor {
  #dialog;
  #userId;
  #idleTimeout;
  #warningPeriod;
  #reportInterval;
  #serverExpiresAt;
  #lastActivityAt = 0;
  #lastSyncAt = 0;
  #isSyncing = false;
  #isSignedOut = false;

  constructor(dialog) {
    this.#dialog = dialog;
    this.#userId = dialog.dataset.user;
    this.#idleTimeout = Number(dialog.dataset.limit);
    this.#warningPeriod = Number(dialog.dataset.warning);
    this.#reportInterval = Number(dialog.dataset.every);
    this.#serverExpiresAt = Date.now() + Number(dialog.dataset.left);
  }

  start() {
    const recordInput = () => {
      if (!this.#dialog.open) this.#recordActivity();
    };
    for (const type of ACTIVITY_EVENTS) {
      addEventListener(type, recordInput, { capture: true, passive: true });
    }
    // If it bubbled, the key that dismisses the warning could also answer a chart.
    this.#dialog.addEventListener("keydown", (event) => event.stopPropagation());
    this.#dialog.querySelector("button").addEventListener("click", () => this.#extendSession());
    this.#dialog.addEventListener("cancel", () => this.#extendSession());
    document.addEventListener("visibilitychange", () => {
      if (!document.hidden) this.#handleTick();
    });
    setInterval(() => this.#handleTick(), Math.min(MAX_TICK_INTERVAL_MS, this.#reportInterval / 2));
    restoreUnsentForms(this.#userId);
  }

  /** Only this method warns or signs out, and only after asking the server: the user may be active in another tab. */
  async syncWithServer() {
    if (this.#isSyncing || this.#isSignedOut) return;
    this.#isSyncing = true;
    this.#lastSyncAt = Date.now();
    const serverRemainingTime = await this.#reportActivity();
    this.#isSyncing = false;
    if (serverRemainingTime !== null) {
      this.#serverExpiresAt = Date.now() + serverRemainingTime;
    }
    if (serverRemainingTime === 0 || this.#remainingTime <= 0) {
      this.#signOut();
      return;
    }
    this.#renderCountdown();
    if (this.#remainingTime >= this.#warningPeriod) {
      this.#dialog.close();
    } else if (!this.#dialog.open) {
      this.#dialog.showModal();
    }
  }

  /** Unreported activity counts too, so that the user can keep reading while the server is unreachable. */
  get #remainingTime() {
    return Math.max(this.#serverExpiresAt, this.#lastActivityAt + this.#idleTimeout) - Date.now();
  }

  /** Input after the expiry, such as the key that wakes a computer, does not count. */
  #recordActivity() {
    if (this.#remainingTime > 0) {
      this.#lastActivityAt = Date.now();
    }
  }

  #extendSession() {
    this.#recordActivity();
    this.#dialog.close();
    this.syncWithServer();
  }

  #handleTick() {
    if (this.#isSyncDue()) {
      this.syncWithServer();
    }
    this.#renderCountdown();
  }

  #isSyncDue() {
    const now = Date.now();
    if (this.#remainingTime <= 0) return true;
    if (this.#remainingTime < this.#warningPeriod) {
      return now - this.#lastSyncAt > this.#reportInterval / WARNING_POLL_FACTOR;
    }
    const serverActivityAt = this.#serverExpiresAt - this.#idleTimeout;
    const hasUnreportedActivity = this.#lastActivityAt > serverActivityAt;
    return hasUnreportedActivity && now - Math.max(this.#lastSyncAt, serverActivityAt) > this.#reportInterval;
  }

  /** Resolves to the session's remaining time, or to null if the request fails. */
  async #reportActivity() {
    const idleTime = this.#lastActivityAt ? Date.now() - this.#lastActivityAt : "";
    try {
      const response = await fetch(this.#dialog.dataset.url, {
        method: "POST",
        headers: getCsrfHeaders(),
        body: new URLSearchParams({ user: this.#userId, ago: idleTime }),
        signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      });
      if (!response.ok) return null;
      const { left: remainingTime } = await response.json();
      return Math.max(0, remainingTime);
    } catch {
      return null;
    }
  }

  #renderCountdown() {
    const totalSeconds = Math.max(0, Math.ceil(this.#remainingTime / 1000));
    const minutes = Math.floor(totalSeconds / 60);
    const seconds = String(totalSeconds % 60).padStart(2, "0");
    this.#dialog.querySelector("b").textContent = `${minutes}:${seconds}`;
  }

  /** Empties the page before navigating, since the sign-in page may never load. */
  #signOut() {
    this.#isSignedOut = true;
    try {
      storeUnsentForms(this.#userId);
      dispatchEvent(new Event("signed-out"));
    } finally {
      document.title = "Signed out · ChartReview";
      document.body.replaceChildren();
      const { exit: signInUrl, returnUrl } = this.#dialog.dataset;
      const query = new URLSearchParams({ next: returnUrl || location.pathname + location.search, ended: 1 });
      location.replace(`${signInUrl}?${query}`);
    }
  }
}

// A page without a session notifies the other tabs, so signing out in one tab clears them all.
const sessionChannel = new BroadcastChannel("session");
const dialog = document.getElementById("idle");
if (dialog) {
  const monitor = new IdleMonitor(dialog);
  monitor.start();
  sessionChannel.addEventListener("message", () => monitor.syncWithServer());
} else {
  sessionChannel.postMessage("signed out");
}
