// Stores a snapshot of each worksheet's answers in the tab's sessionStorage, so that a reload loses none.
// Evidence is stored as offsets. Note text is never stored.

const KEY_PREFIX = "draft:";

export function loadSnapshot(url) {
  return JSON.parse(sessionStorage.getItem(KEY_PREFIX + url));
}

export function storeSnapshot(url, snapshot) {
  sessionStorage.setItem(KEY_PREFIX + url, JSON.stringify(snapshot));
}

export function removeSnapshot(url) {
  sessionStorage.removeItem(KEY_PREFIX + url);
}

/** Answers that the server has acknowledged are needed only by a reload, so every other page deletes them. */
function deleteAcknowledgedAnswers() {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(KEY_PREFIX));
  for (const key of keys) {
    const url = key.slice(KEY_PREFIX.length);
    const snapshot = loadSnapshot(url);
    if (url !== location.pathname && !snapshot.unsaved) {
      storeSnapshot(url, { ...snapshot, sheet: null });
    }
  }
}

deleteAcknowledgedAnswers();
