// Reads the CSRF token from its cookie. The token in the page is stale once the user signs in again in another tab.

export function getCsrfToken() {
  return document.cookie.match(/csrftoken=(\w+)/)?.[1];
}

export function getCsrfHeaders() {
  return { "X-CSRFToken": getCsrfToken() };
}
