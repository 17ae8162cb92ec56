// Lists that the gateway reads a stretch of history at a time.

import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";
import { button, loading, notice } from "../../lib/ui.js";

const MOST_EMPTY_PAGES = 25;

export const section = (title, ...content) => h("section.card.stack", { "aria-label": title }, h("h2", title), content);

/** A page may be empty or repeat an earlier one's items, so several are read for one click. `whenFull` ends a list that has one page only. */
export function listing(path, query, signal, row, nothing, whenFull) {
  const reached = h("p.small.muted");
  const [list, foot, seen] = [h("ul.list"), h(".foot", loading(), reached), new Set()];
  let cursor = null;
  const readOn = async () => {
    const before = list.children.length;
    for (let pages = 0; pages < MOST_EMPTY_PAGES && list.children.length === before; pages++) {
      const { data, next } = await get(path, { ...query, cursor }, signal);
      for (const item of data) {
        const key = JSON.stringify([(item.turn ?? item).room, (item.turn ?? item).id]);
        if (!seen.has(key)) list.append(h("li", row(item)));
        seen.add(key);
      }
      if (!(cursor = next) || !list.isConnected) break;
      // Only turns come in pages with nothing new, and their cursors begin with a time in microseconds.
      fill(reached, list.children.length === before && `Looked back to ${moment(parseInt(cursor) / 1000)}`);
    }
    if (!cursor) fill(foot, seen.size === 0 ? nothing : seen.size === query.limit && whenFull);
    else if (!foot.contains(more)) fill(foot, more, reached);
  };
  const more = button("Look further back", readOn, { kind: "quiet" });
  readOn().catch((error) => fill(foot, notice("bad", error.message)));
  return h("div", list, foot);
}
