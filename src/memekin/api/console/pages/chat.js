// Talking with one character, or with the whole room.

import { may } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { avatar, button, empty, link } from "../lib/ui.js";
import { castOf } from "../shared/cast.js";
import { whyPanel } from "../shared/why.js";
import { Conversation } from "./chat/conversation.js";
import { Log } from "./chat/log.js";

const LONGEST_MESSAGE = 8000;
const TOUCH = matchMedia("(pointer: coarse)");
const drafts = new Map();

export default async function ({ view, params: [id], signal }) {
  const cast = await castOf(signal);
  const partner = cast.get(id?.toLowerCase());
  if (!cast.size || (id && !partner)) {
    const advice = cast.size ? "It may have been deleted." : "Drop a meme on the cast's page, and talk to it here.";
    return fill(view, empty(cast.size ? "There is no such character" : "Nobody is here yet", advice, link("See the cast", "#/cast")));
  }
  const advice = "The memories, mood, actions and cost behind each reply are shown here.";
  const why = whyPanel(cast, { advice, signal, onshow: (trace) => trace && log.mark(trace) });
  const box = composer(partner, (text) => conversation.say(text));
  const log = new Log({ cast, partner, why, write: box.write, say: (text) => conversation.say(text) });
  const offline = h("p.notice.warn", { role: "status", hidden: true }, "The connection is lost. Trying again…");
  const conversation = new Conversation({ partner, log, signal, giveBack: box.write, offline });
  const talk = h("section.talk.card", header(partner, cast, conversation), log.element, offline, box.element);

  await conversation.start();
  view.classList.add("fills");
  fill(view, picker(cast, partner), h(".beside-why", talk, why.element));
  view.querySelector("[aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
  if (!TOUCH.matches) box.write("");
}

function picker(cast, partner) {
  const choice = (address, isChosen, ...content) => h("a", { href: address, "aria-current": isChosen ? "page" : null }, content);
  return h(
    "nav.picker",
    { "aria-label": "Whom to talk to" },
    choice("#/chat", !partner, h("span.everyone", icon("cast")), "Everyone"),
    [...cast.values()].map((each) => choice(`#/chat/${encodeURIComponent(each.id)}`, each === partner, avatar(each, 28), each.name)),
  );
}

function header(partner, cast, conversation) {
  const about = partner ? partner.bio : `Call on one by name: “${[...cast.values()].at(-1).name}, hi”`;
  const afresh = { kind: "quiet", icon: "redo", title: "Set the recent talk aside. Long-term memory stays.", "aria-label": "Start afresh" };
  const edit = { kind: "quiet", icon: "edit", "aria-label": "Edit" };
  return h(
    "header",
    h(".grow", h("h1", partner?.name ?? "The whole room"), h("p.small.muted", about)),
    (partner || may("admin")) && button(h("span.word", "Start afresh"), () => conversation.say("/reset"), afresh),
    partner && may("admin") && link(h("span.word", "Edit"), `#/editor/${encodeURIComponent(partner.id)}`, edit),
  );
}

function composer(partner, say) {
  const label = `Message ${partner?.name ?? "everyone"}`;
  const input = h("textarea", { rows: 1, placeholder: `${label}, or /help`, "aria-label": label, enterkeyhint: "send", dir: "auto" });
  const send = h("button.button.primary", { "aria-label": "Send" }, icon("send"));
  const element = h("form.composer", input, send);

  function changed() {
    const excess = [...input.value].length - LONGEST_MESSAGE;
    input.setCustomValidity(excess > 0 ? `That is ${excess} characters too long. Send it in pieces.` : "");
    drafts.set(partner?.id, input.value);
    input.style.height = "";
    if (input.value && input.isConnected) input.style.height = `${input.scrollHeight + 2}px`;
  }

  input.value = drafts.get(partner?.id) ?? "";
  input.oninput = changed;
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) say(input.value.trim().toWellFormed());
    input.value = "";
    write("");
  };

  /** Put words before what is typed already. */
  function write(text) {
    input.value = text + input.value;
    changed();
    input.focus();
  }

  return { element, write };
}
