// What the characters remember: everybody and everywhere, or one `person` or `room` of the query.

import { address, get, isTied, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, number, platformName } from "../lib/format.js";
import { ask, avatar, badge, button, empty, heading, link, notice, toast, when } from "../lib/ui.js";
import { castOf } from "../shared/cast.js";
import { filterBar, filtersIn, nameOf, select, unnamed } from "../shared/filters.js";
import { factsOf } from "./memory/facts.js";
import { graphOf } from "./memory/graph.js";
import { listing, section } from "./memory/listing.js";
import { audienceOf, placeOf, recallOf, roomName, turnsOf } from "./memory/turns.js";

const LISTED = 12;
const PROGRESS_MS = 500;

export default async function ({ view, query, signal }) {
  const cast = await castOf(signal);
  const [head, body] = [h(".stack"), h(".stack.wide")];
  const filters = filtersIn("memory", query, ["recall"], draw);
  let latest = null;

  async function draw() {
    const { person, room } = filters.values;
    const page = (latest = { cast, filters, signal, changed, scope: person ? { person } : room ? { room } : {} });
    const [above, below] = await (person || room ? one : everybody)(page);
    if (latest !== page) return;
    fill(head, above);
    fill(body, below());
  }

  async function changed() {
    await draw();
    view.parentElement?.focus({ preventScroll: true });
  }

  await draw();
  fill(view, head, filterBar(filters, { cast, label: "Search messages, people and rooms", signal }), body);
}

/** What stands above the filters, and a function for what stands below. That starts reading, so it waits its turn. */
async function everybody(page) {
  const formers = isTied() ? [] : (await get("/v1/memory/former", {}, page.signal)).data;
  const { q } = page.filters.values;
  const isNarrowed = page.filters.isAny(["character", "hours", "from", "to"]);
  const list = (of, row) =>
    q
      ? listing("/v1/names", { of, q, limit: LISTED }, page.signal, (found) => foundRow(of, found), h("p.muted", `No ${of} have that name.`), h("p.small.muted", "Type more of a name to find others."))
      : listing(`/v1/memory/${of}`, { limit: LISTED }, page.signal, row, empty(`No ${of} yet`, "They appear once somebody talks to a character."));
  const subtitle = "What the characters remember. Each look and each change goes into the audit log.";
  const below = () => [
    (q || !isNarrowed) && h(".pair", section("People", list("people", personRow)), section("Rooms", list("rooms", roomRow))),
    (q || isNarrowed) && section("Messages", turnsOf(page)),
  ];
  return [[heading("Memory", subtitle), formers.map((each) => formerRow(page, each))], below];
}

function formerRow(page, { character, former }) {
  const name = page.cast.get(character)?.name ?? character;
  const give = () => request("POST", "/v1/memory/former", { query: { character } });
  const confirm = async () => {
    const extent = h("p", `${name} will recall all that ${former} heard, DMs too. A long memory may take a few minutes to come back.`);
    if (await ask(`Give ${name} that memory?`, extent, "Give it", give)) await page.changed();
  };
  return h(".row", h("p.grow", `${name} started afresh. What ${former} heard under the same id is set aside.`), button("Give it that memory", confirm));
}

const platformOf = (id) => id.split(":")[0];

function personRow({ id, name, last_spoke }) {
  return foundRow("people", { id, name, platform: platformOf(id), last_seen: last_spoke });
}

function foundRow(of, { id, name, platform, last_seen }) {
  name ??= unnamed(of, platform);
  const words = h(".grow", h("strong.cut", h("bdi", name)), h(".small.muted.cut", platformName(platform)));
  const href = placeOf({ [of === "people" ? "person" : "room"]: id });
  return h("a.entry", { href, title: id }, of === "people" && avatar({ name }, 36), words, h(".small.muted", when(last_seen)));
}

function roomRow(room) {
  const name = h("bdi", roomName(room.name, room.id, room.audience));
  const words = h(".grow", h("strong.cut", name), h(".small.muted.cut", h("bdi", room.last_speaker), ", ", when(room.last_spoke)));
  const { kind, tone } = audienceOf(room);
  return h("a.entry", { href: placeOf({ room: room.id }), title: room.id }, words, badge(kind, tone));
}

async function one(page) {
  const { person, room } = page.scope;
  const [known, graph] = await Promise.all([nameOf(person ? "people" : "rooms", person ?? room, page.signal), get("/v1/memory/graph", page.scope, page.signal)]);
  const name = known ?? (person ? "An unknown person" : "An unknown room");
  const wholeCast = !isTied();
  const download = { icon: "download", download: "memekin-export.json" };
  const actions = [
    link("Activity", address("#/traces", page.scope), { icon: "traces" }),
    wholeCast && person && link("Export", address("/v1/memory/export", { person }), download),
    wholeCast && button(`Forget this ${person ? "person" : "room"}`, () => forgetAll(page, name), { kind: "danger", icon: "trash" }),
  ];
  const older = !graph.complete && notice("info", "Older facts are left out. A person's own page has all of theirs.");
  const above = [h(".row", link("All memory", "#/memory", { kind: "quiet", icon: "back" })), heading(h("bdi", name), platformName(platformOf(person ?? room)), ...actions)];
  // The facts are not filtered, and would push what was asked for out of sight.
  const isSearch = page.filters.isAny(["q", "character", "hours", "from", "to"]) || (person && page.filters.values.room);
  const below = () =>
    isSearch ? messages(page) : [graph.edges.length > 0 && section("Fact graph", graphOf(graph, page), older), h(person ? ".pair" : "div", person && section("Facts", factsOf(page)), messages(page))];
  return [above, below];
}

function messages(page) {
  const { q, character, recall } = page.filters.values;
  const name = page.cast.get(character)?.name;
  if (!(q && name)) return section("Messages", q && h("p.small.muted", "Choose a character above to see what it would recall if asked this."), turnsOf(page));
  const ways = [["", "With all these words"], ["yes", `What ${name} would recall, from any time`]];
  return section("Messages", select("How to search", ways, recall, (way) => page.filters.set({ recall: way })), recall ? recallOf(page) : turnsOf(page));
}

async function forgetAll({ scope: { person, room } }, name) {
  const extent = person
    ? "All that they said is erased, on their linked accounts too, with the replies and summaries that came of it."
    : "All that was said there is erased, with the facts, replies and summaries that came of it.";
  const [query, progress] = [{ id: person ?? room }, h("p.muted", { role: "status" })];
  const isUnderWay = async () => {
    const { gone } = await get("/v1/memory/erasing", query);
    if (gone !== null) fill(progress, `Messages and replies erased so far: ${number(gone)}`);
    return gone !== null;
  };
  const forget = async () => {
    const looking = setInterval(() => isUnderWay().catch(() => {}), PROGRESS_MS);
    const path = person ? "/v1/memory/people" : "/v1/memory/rooms";
    const { erased } = await request("DELETE", path, { query }).finally(() => clearInterval(looking));
    if (erased !== null) return toast(`Erased ${counted(erased, "message")}.`);
    while (progress.isConnected && (await isUnderWay())) await new Promise((resolve) => setTimeout(resolve, PROGRESS_MS));
    toast(progress.isConnected ? "The erasing has ended." : "There is a lot to erase. It goes on meanwhile.");
  };
  if (await ask(`Forget ${name}?`, [h("p", `${extent} This cannot be undone.`), progress], "Forget", forget, "danger")) {
    location.hash = "#/memory";
  }
}
