// A character that has been written or read, and is not in the cast yet.

import { post, request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { withCode } from "../../lib/prose.js";
import { avatar, button, field, form, modal, notice, toast } from "../../lib/ui.js";
import { botsIn } from "../../shared/cast.js";
import { keepNotes } from "../../shared/notes.js";

const pathOf = ({ handle }) => `/v1/candidates/${handle}`;

/** Resolves once the dialog is closed: to "again" if the owner wants another made. */
export function review(candidate, { changed, isLast, mayRedo = true }) {
  const { name, bio, greeting, examples, accounts, clashes, warnings } = candidate;
  const path = pathOf(candidate);
  const exchange = ({ message, reply }) => [message && h("p.said.asked", message), h("p.said.answered", reply)];
  const talk = h(".stack.talk", { role: "log", "aria-label": "What it says" }, [greeting && { reply: greeting }, ...examples].filter(Boolean).map(exchange));
  const message = h("input", { required: true, maxlength: 8000, value: "hi, who are you?" });
  const say = async () => {
    const said = message.value;
    const { text } = await post(`${path}/preview`, { message: said });
    talk.append(...exchange({ message: said, reply: text || "(The model wrote nothing usable.)" }));
    talk.scrollTop = talk.scrollHeight;
    message.select();
  };
  const accept = async () => {
    const { id } = await post(`${path}/accept`);
    keepNotes(id, warnings);
    toast(`${name} has joined the cast.`);
    dialog.close();
    if (isLast()) location.hash = `#/chat/${encodeURIComponent(id)}`;
  };
  const discard = (next) => async () => {
    await request("DELETE", path);
    dialog.close(next);
  };
  const dialog = modal(
    "dialog.candidate",
    `Meet ${name}`,
    h(
      ".stack",
      h(".row", avatar(candidate, 64), h("h2.grow", { tabindex: -1, autofocus: true }, name)),
      h("p.said.muted", bio),
      clashes.map((clash) => notice("warn", clash.replaceAll("`", ""))),
      talk,
      form(say, h(".row.beside", field("Say something", message), h("button.button", "Try it"))),
      warnings.length > 0 && h("details.small", { open: true }, h("summary", "How it was made"), h("ul", warnings.map((note) => h("li", withCode(note))))),
      h("p.small.muted", accounts.length ? `Nobody else can see it yet. Once added, it speaks through ${botsIn(accounts)}.` : "Once added, it is on no bot until you put it on one."),
      form(accept, h(".row.ends", button("Discard", discard(""), { kind: "quiet danger" }), mayRedo && button("Make another", discard("again")), h("button.button.primary", "Add to the cast"))),
    ),
  );
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue))).finally(() => void changed());
}

/** For one whose dialog was closed without a choice. */
export function waitingNotice(candidate, changed) {
  const open = () => review(candidate, { changed, isLast: () => true, mayRedo: false });
  const words = h("p.grow", h("strong", `${candidate.name} waits to join. `), "It is kept until Memekin restarts.");
  return notice("info next", avatar(candidate), words, button("Try it", open, { "aria-label": `Try ${candidate.name}` }));
}
