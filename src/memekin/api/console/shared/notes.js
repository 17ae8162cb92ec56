// What the server said of a character's making. It lasts until it is dismissed, or the tab is closed.

import { h } from "../lib/dom.js";
import { withCode } from "../lib/prose.js";
import { button, notice } from "../lib/ui.js";

export function keepNotes(id, notes) {
  sessionStorage.setItem(`notes ${id}`, JSON.stringify(notes));
}

export function notesOn(id) {
  const notes = JSON.parse(sessionStorage.getItem(`notes ${id}`) ?? "[]");
  if (!notes.length) return null;
  const dismiss = () => {
    keepNotes(id, []);
    element.remove();
  };
  const title = h(".row.apart", h("strong", "How it was made"), button("Dismiss", dismiss, { kind: "quiet" }));
  const element = notice("info", title, h("ul.notes.small", notes.map((note) => h("li", withCode(note)))));
  return element;
}
