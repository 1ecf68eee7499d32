// Converts between DOM ranges and offsets in a note's text. The server counts code points, and the DOM UTF-16 units.
// A span is [noteId, start, end], in code points.

/** Returns a range in `textElement` for each [start, end] of `utf16Offsets`, which must be sorted and not overlap. */
export function createRanges(textElement, utf16Offsets) {
  const walker = document.createTreeWalker(textElement, NodeFilter.SHOW_TEXT);
  let node = walker.nextNode();
  let nodeStart = 0;
  const findBoundaryPoint = (offset) => {
    while (offset > nodeStart + node.length) {
      nodeStart += node.length;
      node = walker.nextNode();
    }
    return [node, offset - nodeStart];
  };
  return utf16Offsets.map(([start, end]) => {
    const range = new Range();
    range.setStart(...findBoundaryPoint(start));
    range.setEnd(...findBoundaryPoint(end));
    return range;
  });
}

/** Returns the range of a span, or an empty range if its note has not loaded yet. */
export function convertSpanToRange([noteId, start, end]) {
  const textElement = document.querySelector(`.text[data-note="${noteId}"]`);
  if (!textElement) return new Range();
  const codePoints = [...textElement.textContent];
  const utf16Offsets = [start, end].map((offset) => codePoints.slice(0, offset).join("").length);
  const [range] = createRanges(textElement, [utf16Offsets]);
  return range;
}

/** Returns the span of `range`, clipped to the first note that it intersects and trimmed, or null if that is empty. */
export function convertRangeToSpan(range) {
  const textElement = [...document.querySelectorAll(".text")].find((element) => range.intersectsNode(element));
  if (!textElement) return null;
  const clippedRange = clipRange(range, textElement);
  const text = String(clippedRange);
  if (!text.trim()) return null;

  const precedingRange = new Range();
  precedingRange.setStart(textElement, 0);
  precedingRange.setEnd(clippedRange.startContainer, clippedRange.startOffset);
  const leadingWhitespaceLength = text.length - text.trimStart().length;
  const start = countCodePoints(String(precedingRange)) + leadingWhitespaceLength;
  return [Number(textElement.dataset.note), start, start + countCodePoints(text.trim())];
}

/** Returns the span of the selected note text, or null if there is none. */
export function getSelectedSpan() {
  const selection = getSelection();
  return selection.isCollapsed ? null : convertRangeToSpan(selection.getRangeAt(0));
}

export function isSameSpan(span, otherSpan) {
  return String(span) === String(otherSpan);
}

function clipRange(range, element) {
  const clippedRange = range.cloneRange();
  if (!element.contains(clippedRange.startContainer)) {
    clippedRange.setStart(element, 0);
  }
  if (!element.contains(clippedRange.endContainer)) {
    clippedRange.setEnd(element, element.childNodes.length);
  }
  return clippedRange;
}

function countCodePoints(text) {
  return [...text].length;
}
