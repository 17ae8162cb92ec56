// One character's YAML: checked as it is typed, tried before it is saved.

import { get, post, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, sentence } from "../lib/format.js";
import { withCode } from "../lib/prose.js";
import { ask, avatar, badge, button, complain, empty, heading, link, toast } from "../lib/ui.js";
import { pathOf } from "../shared/cast.js";
import { keepNotes, notesOn } from "../shared/notes.js";
import { codeArea } from "./editor/code.js";
import { trial } from "./editor/trial.js";

const CHECK_AFTER_MS = 450;

export default async function show(page) {
  const { view, params } = page;
  if (!params[0]) return fill(view, empty("Choose a character", "Each card has an Edit button.", link("See the cast", "#/cast")));
  const path = pathOf(params[0]);
  const character = await get(path, {}, page.signal);
  if (character.source.yaml !== null) return new Editor(page, path, character);
  const convert = async () => {
    keepNotes(character.id, (await post(`${path}/convert`)).warnings);
    await show(page);
  };
  const advice = `${character.name} lives in ${character.source.file}, which another tool wrote. Converting gives it a YAML file, and sets the original aside.`;
  const actions = h(".row", button("Convert to YAML", convert, { kind: "primary" }), button("Delete", () => remove(path, character), { kind: "danger" }));
  fill(view, heading(character.name), h(".card", empty("This file cannot be edited as it is", advice, actions)));
}

class Editor {
  code = codeArea("YAML", () => this.changed());
  state = h("span", { role: "status" });
  flaws = h("ul.list.flaws", { "aria-label": "Faults", "aria-live": "polite" });
  title = h(".who");

  constructor({ view, signal, guard }, path, character) {
    Object.assign(this, { path, signal });
    const saver = button("Save", () => this.save(), { kind: "primary", icon: "check", title: "Ctrl-S", "aria-keyshortcuts": "Control+S Meta+S" });
    const deleter = button("Delete", () => remove(path, this.character, () => guard(() => true)), { kind: "quiet danger", icon: "trash" });
    const chat = link("Chat", `#/chat/${encodeURIComponent(character.id)}`, { icon: "chat" });
    const bar = h(".row.apart.bar", h("code", character.source.file), this.state);
    fill(
      view,
      h("header.heading", this.title, h(".row", deleter, chat, saver)),
      notesOn(character.id),
      h(".desk", h("section.card.paper", bar, this.code.element, this.flaws), trial(path, () => this.code.text, this.keep.bind(this), signal)),
    );
    this.code.text = character.source.yaml;
    this.saved(character);

    guard(() => !this.isUnsaved || confirm("Leave without saving your changes?"));
    addEventListener("beforeunload", (event) => this.isUnsaved && event.preventDefault(), { signal });
    const onkeydown = (event) => {
      if (!((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s")) return;
      event.preventDefault();
      saver.click();
    };
    addEventListener("keydown", onkeydown, { signal });
  }

  get isUnsaved() {
    return this.code.text !== this.character.source.yaml;
  }

  saved(character) {
    this.character = character;
    fill(this.title, avatar(character, 48), h("div", h("h1", character.name), h("p", "A saved change is live at once.")));
    this.changed(0);
  }

  changed(wait = CHECK_AFTER_MS) {
    fill(this.state, this.isUnsaved ? badge("Unsaved changes", "warn") : badge("Saved", "good"));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check().catch(complain), wait);
  }

  async check() {
    const yaml = this.code.text;
    const { faults, warnings } = await post(`${this.path}/validate`, { yaml }, this.signal);
    if (yaml === this.code.text) this.point(faults, warnings);
  }

  point(faults, warnings = []) {
    const marks = [...faults.map((each) => ({ ...each, tone: "bad" })), ...warnings.map((each) => ({ ...each, tone: "warn" }))];
    this.code.mark(marks);
    const entry = ({ line, tone, problem, remedy }) => {
      const place = line && button(`Line ${line}`, () => this.code.goTo(line), { kind: "quiet" });
      return h("li", { class: tone }, place, h("p.grow", withCode(sentence(problem)), ". ", h("span.muted", withCode(remedy), ".")));
    };
    fill(this.flaws, marks.map(entry));
  }

  async save(revision = this.character.source.revision) {
    const yaml = this.code.text;
    try {
      const character = await request("PUT", this.path, { body: { yaml, revision } });
      if (yaml === this.code.text && yaml !== character.source.yaml) this.code.text = character.source.yaml;
      this.saved(character);
      toast(`${character.name} is saved, and live.`);
    } catch (error) {
      if (error.code === "conflict") return this.reconcile();
      if (!error.faults) throw error;
      this.point(error.faults);
      const first = error.faults.find((fault) => fault.line);
      if (first) this.code.goTo(first.line);
      toast(`Not saved. Mend ${counted(error.faults.length, "fault")} first.`, "bad");
    }
  }

  /** The lines that would be lost are shown before anything is overwritten. */
  async reconcile() {
    const theirs = await get(this.path);
    const known = new Set(this.character.source.yaml.split("\n"));
    const added = (theirs.source.yaml ?? "").split("\n").filter((line) => !known.has(line));
    const takeTheirs = () => {
      this.code.text = theirs.source.yaml ?? "";
      this.saved(theirs);
      taker.closest("dialog").close();
    };
    const taker = button("Drop my changes and load it", takeTheirs);
    const news = added.length ? [h("p", "It was changed since you opened it. These lines are new:"), h("pre.theirs", added.join("\n"))] : h("p", "Lines were moved or removed since you opened it.");
    if (await ask("The file has changed", [news, taker], "Overwrite it", () => {}, "danger")) await this.save(theirs.source.revision);
  }

  /** With unsaved changes, the example joins them. Otherwise it is saved at once. */
  async keep(message, reply) {
    const [sent, isUnsaved] = [this.code.text, this.isUnsaved];
    const source = await post(`${this.path}/examples`, { message, reply, yaml: isUnsaved ? sent : undefined });
    if (sent !== this.code.text) throw new Error("The text was edited meanwhile, so the example is not in it. Try again.");
    this.code.text = source.yaml;
    if (isUnsaved) this.changed();
    else this.saved({ ...this.character, source });
    toast(isUnsaved ? "Added to the text. Save to keep it." : "Saved as an example.");
  }
}

async function remove(path, { name }, release = () => {}) {
  const words = h("p", "Its files move to ", h("code", ".deleted"), " in the characters' folder. What it remembers stays, so it can be brought back.");
  if (!(await ask(`Delete ${name}?`, words, "Delete", () => request("DELETE", path), "danger"))) return;
  release();
  toast(`${name} has left the cast.`);
  location.hash = "#/cast";
}
