// Text to be copied.

import { h } from "./dom.js";
import { button, toast } from "./ui.js";

/** Over plain HTTP from another machine a page has no clipboard, so the text is selected instead. */
export function copyable(text) {
  const block = h("pre.grow.said", { style: { "flex-basis": "280px" } }, text);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied.");
    } catch {
      getSelection().selectAllChildren(block);
      toast("It is selected. Copy it from there.", "info");
    }
  };
  return h(".row", { style: { "align-items": "start" } }, block, button("Copy", copy, { kind: "quiet", icon: "copy" }));
}
