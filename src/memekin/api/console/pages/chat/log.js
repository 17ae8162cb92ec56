// The lines of a conversation.

import { may, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { day, hour } from "../../lib/format.js";
import { ask, avatar, button, field, notice, toast } from "../../lib/ui.js";
import { cardIn, pathOf } from "../../shared/cast.js";

const NEAR_THE_END_PX = 120;
const MOST_FACES = 8;
const SLOW_MS = 12_000;
const SLOW = "Still thinking. A local model takes its time, most of all at first.";
/** A picture is not stored: its place in a reply is kept by a note. */
const PICTURE_NOTE = /\s*\[(meme|picture): (.*)\]$/s;

export class Log {
  #lines = h(".lines");
  #opening = h(".opening");
  #writing = null;
  #isAtTheEnd = true;

  constructor({ cast, partner, why, write, say }) {
    Object.assign(this, { cast, partner, why, write, say });
    this.element = h(".log", { role: "log", "aria-label": "Conversation", tabindex: 0 }, this.#opening, this.#lines);
    // Somebody who has scrolled up to read is left there.
    let height = 0;
    this.element.onscroll = () => {
      const { scrollHeight, scrollTop, clientHeight } = this.element;
      if (clientHeight === height) this.#isAtTheEnd = scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
    };
    const resizes = new ResizeObserver(() => {
      height = this.element.clientHeight;
      if (this.#isAtTheEnd) this.toEnd();
    });
    for (const each of [this.element, this.#lines]) resizes.observe(each);
  }

  /** Show a history in place of all else. `earlier` fetches the page at a cursor. */
  restore(history, earlier) {
    this.#writing = null;
    fill(this.#lines);
    this.#prepend(history, earlier);
    this.toEnd();
    const latest = history.data.find((line) => line.trace);
    if (latest) this.why.follow(latest.trace);
  }

  said(text) {
    this.#lines.append(own(text));
  }

  typing(id) {
    this.stopTyping();
    const character = this.#character(id);
    const dots = h("span.dots", { role: "img", "aria-label": `${character.name} is typing` }, h("i"), h("i"), h("i"));
    const bubble = h("p.bubble.said", dots);
    const row = this.#row(character, bubble);
    row.setAttribute("aria-busy", "true");
    setTimeout(() => dots.isConnected && bubble.after(h("p.small.muted", SLOW)), SLOW_MS);
    this.#lines.append(row);
    this.#writing = { row, bubble, text: "" };
  }

  piece(id, text) {
    if (!this.#writing) this.typing(id);
    this.#writing.bubble.nextSibling?.remove();
    this.#writing.bubble.textContent = this.#writing.text += text;
  }

  done(reply, answered) {
    const { character, text, trace } = reply;
    const isSilence = reply.outcome === "silent" || reply.outcome === "failed";
    const rows = [
      character && (text || reply.picture || reply.reaction) && this.#reply({ ...reply, at: Date.now() }, answered),
      !character && (text || reply.picture) && h(".own-word", { tabindex: 0 }, h("p.said", text), this.#picture(reply)),
      isSilence && this.#silence(reply.reason, trace),
      reply.notice && h(".own-word", h("p.said", reply.notice)),
    ].filter(Boolean);
    if (this.#writing) this.#writing.row.replaceWith(...rows);
    else this.#lines.append(...rows);
    this.#writing = null;
    if (character || isSilence) this.why.follow(trace);
  }

  stopTyping() {
    this.#writing?.row.remove();
    this.#writing = null;
  }

  /** `text` is the message that it befell, if any. */
  failed(message, text) {
    const again = () => {
      row.remove();
      this.say(text);
    };
    const row = notice("bad", h("p.grow", message), text && button("Try again", again, { icon: "redo" }));
    this.#lines.append(row);
  }

  /** Show which line the why panel explains. */
  mark(trace) {
    for (const row of this.#lines.querySelectorAll("[data-trace]")) row.classList.toggle("explained", row.dataset.trace === trace);
  }

  toEnd() {
    this.#isAtTheEnd = true;
    this.element.scrollTop = this.element.scrollHeight;
  }

  #prepend({ data, next, greeting }, earlier) {
    const lines = data.toReversed();
    const rows = lines.map((line, place) => [
      day(line.at) !== (place ? day(lines[place - 1].at) : "") && h("p.day.small.muted", day(line.at)),
      line.character ? this.#reply(line, lines[place - 1]?.text ?? "") : own(line.text),
      !line.character && line.silence && this.#silence(line.silence, line.trace),
    ]);
    const top = this.#lines.firstChild;
    if (data.length && top?.matches(".day") && top.textContent === day(data[0].at)) top.remove();
    this.#lines.prepend(...rows.flat().filter(Boolean));
    const more = async () => {
      const page = await earlier(next);
      const below = this.element.scrollHeight - this.element.scrollTop;
      this.#prepend(page, earlier);
      this.element.scrollTop = this.element.scrollHeight - below;
    };
    fill(this.#opening, next ? button("Show earlier messages", more, { kind: "quiet" }) : this.#welcome(greeting));
  }

  #welcome(greeting) {
    const { partner } = this;
    if (partner) {
      const about = h("p.muted", `This is your own talk with ${partner.name}, who remembers what you say.`);
      return [h(".welcome", avatar(partner, 84), about), greeting && this.#row(partner, h("p.bubble.said", greeting))];
    }
    const face = (each) => h("button", { type: "button", onclick: () => this.write(`${each.name}, `) }, avatar(each, 56), each.name);
    const faces = h(".faces", [...this.cast.values()].slice(0, MOST_FACES).map(face));
    return h(".welcome", faces, h("p.muted", "They all hear you. The one you name answers, and may draw the others in."));
  }

  #character(id) {
    return cardIn(this.cast, id ?? "Somebody");
  }

  #row(character, ...content) {
    return h(".line", avatar(character, 36), h(".words", !this.partner && h("p.name.small", character.name), content));
  }

  #reply(reply, answered) {
    const { trace, at } = reply;
    const [note, kind, shows] = reply.text.match(PICTURE_NOTE) ?? [""];
    const text = reply.text.slice(0, reply.text.length - note.length);
    const character = this.#character(reply.character);
    const canTeach = may("admin") && text && this.cast.has(character.id);
    const tools = h(
      ".tools",
      h("time.small.muted", hour(at)),
      trace && this.#whyButton(trace),
      canTeach && button("Save as example", () => saveExample(character, answered, text), { kind: "quiet", icon: "star" }),
    );
    const words = [text, reply.reaction].filter(Boolean).join(" ");
    const picture = this.#picture(reply) ?? (note && h("p.own-word.said", `A ${kind}: ${shows}`));
    const row = this.#row(character, words && h("p.bubble.said", words), picture, tools);
    if (trace) row.dataset.trace = trace;
    return row;
  }

  #picture({ picture }) {
    if (!picture) return null;
    return h("img.picture", { src: `data:${picture.media_type};base64,${picture.data}`, alt: picture.description || "A picture" });
  }

  #silence(reason, trace) {
    return h(".silence", { "data-trace": trace }, h("span.small.muted", `No reply: ${reason}`), this.#whyButton(trace));
  }

  #whyButton(trace) {
    return button("Why", () => this.why.open(trace), { kind: "quiet asks-why", icon: "why" });
  }
}

const own = (text) => h(".line.own", h("p.bubble.said", text));

async function saveExample({ id, name }, said, answer) {
  const [message, reply] = [said, answer].map((value) => h("textarea", { value, rows: 3, required: true }));
  const content = [
    h("p.muted", `It is added to ${name}'s file, and shapes its replies to everybody. Leave out anything private.`),
    field("When somebody says", message),
    field(`${name} answers`, reply),
  ];
  const save = () => post(`${pathOf(id)}/examples`, { message: message.value, reply: reply.value });
  if (await ask("Save as example", content, "Save", save)) toast(`${name} has a new example.`);
}
