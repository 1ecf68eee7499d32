// The entry module of the API reference. It starts Swagger UI, which sends requests as the signed-in user.

import "./accounts/idle-timeout.js";
import { getCsrfHeaders } from "./lib/csrf.js";

const container = document.getElementById("reference");
const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");

/** Swagger UI enables its dark theme only by a class. */
function applyColourScheme() {
  document.documentElement.classList.toggle("dark-mode", darkModeQuery.matches);
}

darkModeQuery.addEventListener("change", applyColourScheme);
applyColourScheme();

SwaggerUIBundle({
  domNode: container,
  url: container.dataset.schema,
  validatorUrl: null, // the default sends the schema's URL to swagger.io
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
  onComplete() {
    const introduction = container.querySelector(".information-container");
    introduction.role = "region";
    introduction.ariaLabel = "About the API";
  },
  requestInterceptor(request) {
    Object.assign(request.headers, getCsrfHeaders());
    return request;
  },
});
