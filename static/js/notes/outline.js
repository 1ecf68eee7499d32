// The outline beside the notes. It links to each note, and to each section if the chart has few notes.

import { createElement } from "../lib/dom.js";

const MAX_NOTES_WITH_SECTIONS = 3;
/** Where a heading is scrolled to, as a fraction of the viewer's height. */
const HEADING_POSITION = 0.03;

export class Outline {
  #viewer;
  #linksByArticle = new Map();

  constructor(viewer) {
    this.#viewer = viewer;
    const hasSections = viewer.textElements.length <= MAX_NOTES_WITH_SECTIONS;
    const headings = viewer.root.querySelectorAll(hasSections ? ".note-title, [data-title]" : ".note-title");
    const links = [...headings].map((heading) => this.#createLink(heading));
    viewer.root.querySelector(".outline").replaceChildren(...links);
  }

  /** Flags the link of each note that contains any of `targets`, which are elements or ranges. */
  flagNotes(targets) {
    const elements = targets.map((target) => target.startContainer?.parentElement ?? target);
    const articles = new Set(elements.map((element) => element.closest("article")));
    for (const [article, link] of this.#linksByArticle) {
      link.classList.toggle("marked", articles.has(article));
    }
  }

  #createLink(heading) {
    const content = heading.dataset.title ? [heading.dataset.title] : heading.cloneNode(true).childNodes;
    const link = createElement("button", {}, ...content);
    link.addEventListener("click", () => this.#viewer.scrollTo(heading, HEADING_POSITION));
    if (heading.matches(".note-title")) {
      link.className = "note-link";
      this.#linksByArticle.set(heading.parentElement, link);
    }
    return link;
  }
}
