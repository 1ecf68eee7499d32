// Measures the time that a rater spends on a chart. Time in a hidden tab is excluded, and each pause is capped.

const ACTIVITY_EVENTS = ["keydown", "pointerdown", "pointermove", "scroll"];
const MAX_PAUSE_SECONDS = 60;
const MAX_TOTAL_SECONDS = 86_400;

let activeSeconds = 0;
let lastActivityAt = performance.now();

export function resetActiveTime(initialSeconds) {
  activeSeconds = initialSeconds ?? 0;
  lastActivityAt = performance.now();
}

/** Returns the active time, rounded to a tenth of a second. */
export function getActiveSeconds() {
  return Math.min(Math.round(activeSeconds * 10) / 10, MAX_TOTAL_SECONDS);
}

function recordActivity() {
  const now = performance.now();
  activeSeconds += Math.min((now - lastActivityAt) / 1000, MAX_PAUSE_SECONDS);
  lastActivityAt = now;
}

function handleVisibilityChange() {
  if (document.hidden) {
    recordActivity();
  } else {
    lastActivityAt = performance.now();
  }
}

for (const type of ACTIVITY_EVENTS) {
  addEventListener(type, recordActivity, { capture: true, passive: true });
}
document.addEventListener("visibilitychange", handleVisibilityChange);
