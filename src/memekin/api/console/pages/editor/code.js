// A text area for YAML. Its own text is invisible, and lies over a copy with numbers and colours.

import { h } from "../../lib/dom.js";

const LINE = /^(\s*(?:- +)*)([^\s#"'[][^:#]{0,60}(?=:(?:\s|$)))?((?:"[^"]*"|[^#]|(?<=\S)#)*)(.*)$/s;
const LONGEST_COLOURED = 2000;

export function codeArea(label, oninput) {
  const copy = h(".copy", { "aria-hidden": true });
  const area = h("textarea", { "aria-label": label, spellcheck: "false", autocapitalize: "off", autocorrect: "off" });
  let lines = [];

  /** Only the lines between an unchanged start and an unchanged end are made again. */
  function draw() {
    const next = area.value.split("\n");
    const most = Math.min(lines.length, next.length);
    let [start, end] = [0, 0];
    while (start < most && lines[start] === next[start]) start++;
    while (start + end < most && lines.at(-1 - end) === next.at(-1 - end)) end++;
    for (const stale of [...copy.children].slice(start, lines.length - end)) stale.remove();
    const fresh = document.createDocumentFragment();
    for (const line of next.slice(start, next.length - end)) fresh.append(coloured(line));
    copy.insertBefore(fresh, copy.children[start] ?? null);
    lines = next;
    area.scrollTop = 0;
  }

  area.addEventListener("input", () => {
    draw();
    oninput();
  });
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || event.shiftKey) return;
    const before = area.value.slice(0, area.selectionStart);
    const [margin] = before.slice(before.lastIndexOf("\n") + 1).match(/^ */);
    // Unlike setting the value, this can be undone.
    if (margin && document.execCommand("insertText", false, `\n${margin}`)) event.preventDefault();
  });

  const row = (number) => copy.children[Math.min(number, lines.length) - 1];
  return {
    element: h(".code", h(".sheet", copy, area)),
    get text() {
      return area.value;
    },
    set text(text) {
      area.value = text;
      draw();
    },
    /** `marks` is a list of `{ line, tone }`. */
    mark(marks) {
      for (const marked of copy.querySelectorAll("[data-tone]")) delete marked.dataset.tone;
      for (const { line, tone } of marks) if (line) row(line).dataset.tone ??= tone;
    },
    goTo(line) {
      const at = lines.slice(0, line).join("\n").length;
      area.focus({ preventScroll: true });
      area.setSelectionRange(at, at);
      row(line).scrollIntoView({ block: "center" });
    },
  };
}

function coloured(line) {
  if (line.length > LONGEST_COLOURED) return h("div", line);
  const [, margin, key, value, comment] = line.match(LINE);
  return h("div", h("span.muted", margin), key && h("span.key", key), value, comment && h("span.comment", comment));
}
