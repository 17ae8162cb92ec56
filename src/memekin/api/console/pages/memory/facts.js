// A person's facts, with their history and sources.

import { request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted, day, span } from "../../lib/format.js";
import { ask, badge, button, empty, field, notice, toast } from "../../lib/ui.js";
import { listing } from "./listing.js";
import { audience, quoted } from "./turns.js";

const KINDS = { wish: "A wish", hearsay: "Said of somebody else" };

export function factsOf(page) {
  const known = new Map();
  const row = (fact) => {
    known.set(fact.id, fact);
    return factRow(page, fact, () => known.get(fact.replaced));
  };
  const nothing = empty("No facts yet", "Statements such as “I live in Oslo” become facts.");
  return listing("/v1/memory/facts", page.scope, page.signal, row, nothing);
}

function factRow(page, fact, forerunner) {
  const held = fact.until ? span(fact.since, fact.until) : `Since ${day(fact.since)}`;
  const audiences = new Map(fact.sources.map((turn) => [turn.audience.split(":")[0], audience(turn)]));
  const act = (label, action, kind) => button(label, action, { kind, "aria-label": `${label}: ${fact.text}` });
  return h(
    "article.fact",
    { class: fact.until ? "past" : "" },
    h(
      ".row",
      h("strong.said.grow", fact.text),
      h(".acts", act("Correct", () => correct(page, fact), "quiet"), act("Forget", () => forget(page, fact, forerunner()), "quiet danger")),
    ),
    h(".row.small.muted", fact.until && badge("No longer so"), KINDS[fact.kind] && badge(KINDS[fact.kind]), [...audiences.values()], held),
    h("details", h("summary.small.muted", `From ${counted(fact.times_said, "message")}`), quoted(fact.sources)),
  );
}

async function correct(page, fact) {
  const input = h("input", { value: fact.text, required: true, maxlength: 500 });
  const hint = "As they would say it. It will be heard only where the old fact was.";
  const warning = h("p", fact.until ? "This is erased for good:" : "This is erased for good, with whatever else of theirs says otherwise:");
  const save = async () => {
    const query = { ...page.scope, id: fact.id };
    const { kept, facts } = await request("PUT", "/v1/memory/facts", { query, body: { text: input.value } });
    if (!kept) toast("The old fact is erased. They have opted out, so the new one was not kept.", "warn");
    else if (facts.length) toast("It is corrected.");
    else toast("Your words state no fact that Memekin can read, so they are kept as a message.", "warn");
  };
  const content = [field("What is true", input, hint), warning, quoted(fact.sources)];
  if (await ask("Correct this fact", content, "Correct", save)) await page.changed();
}

async function forget(page, fact, forerunner) {
  const earlier = forerunner ? `“${forerunner.text}”` : "The fact before it";
  const content = [
    h("p", `This erases ${counted(fact.times_said, "message")} for good, with all else that came of ${fact.times_said > 1 ? "them" : "it"}:`),
    quoted(fact.sources),
    fact.replaced && !fact.until && notice("warn", `${earlier} will then hold again.`),
  ];
  const erase = () => request("DELETE", "/v1/memory/facts", { query: { ...page.scope, id: fact.id } });
  if (await ask("Forget this fact?", content, "Forget", erase, "danger")) {
    toast("It is forgotten.");
    await page.changed();
  }
}
