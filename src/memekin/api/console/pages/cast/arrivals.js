// A new character from a file or a few words, with what is known of the progress.

import { connect, post, Refusal } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { ask, button, field, modal, notice, toast } from "../../lib/ui.js";
import { keepNotes } from "../../shared/notes.js";

const MOST_BYTES = 20 * 2 ** 20;
/** Statuses that another try with the same file would get again. */
const UNFIT = [400, 413, 415, 422];

/** A place to choose a file. Until `signal` aborts, one can be dropped or pasted anywhere. */
export function takeFiles(signal) {
  const take = (file) => file && !document.querySelector("dialog[open]") && arrive({ file });
  const onchange = () => {
    take(input.files[0]);
    input.value = "";
  };
  const input = h("input", { type: "file", hidden: true, "aria-label": "A meme or a card", onchange });
  const zone = h(
    ".drop",
    icon("upload"),
    h(".grow", h("strong", "Drop a meme or a character card"), h("p.small.muted", "Anywhere on this page, or paste one. You will be talking to it in a moment.")),
    button("Choose a file", () => input.click()),
    input,
  );
  const hover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover" || (event.type === "dragleave" && !!event.relatedTarget));
    if (event.type === "drop") take(event.dataTransfer.files[0]);
  };
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, hover, { signal });
  addEventListener("paste", ({ clipboardData }) => take(clipboardData.files[0]), { signal });
  return zone;
}

export async function fromWords() {
  const name = h("input", { required: true, maxlength: 80, placeholder: "Captain Toast" });
  const about = h("textarea", { rows: 3, maxlength: 2000, placeholder: "An anxious toaster who commands a ship." });
  const fields = [field("Name", name), field("Who is it?", about, "A few words will do. The model writes the rest.")];
  if (await ask("New character", fields, "Awaken", () => {})) arrive({ name: name.value, about: about.value });
}

async function arrive(given) {
  const { file } = given;
  const isMeme = !file || file.type.startsWith("image/");
  const body = new FormData();
  for (const [key, value] of Object.entries(given)) body.set(key, value);
  const waiting = progress(file, isMeme);
  try {
    if (file?.size > MOST_BYTES) throw new Refusal(413, { message: "It is larger than 20 MiB. Choose a smaller one." });
    const { id, name, warnings } = await post(`/v1/characters/${isMeme ? "awaken" : "import"}`, body);
    keepNotes(id, warnings);
    const notes = warnings.length ? ` Its editor has ${counted(warnings.length, "note")} on how it was made.` : "";
    toast(`${name} has joined the cast.${notes}`, notes ? "info" : "good");
    if (waiting.open) location.hash = `#/chat/${encodeURIComponent(id)}`;
    waiting.close();
  } catch (error) {
    waiting.close();
    await failed(error, given);
  }
}

async function failed(error, given) {
  if (given.file && UNFIT.includes(error.status)) return toast(`${given.file.name} could not be added. ${error.message}`, "bad");
  const name = error.code === "exists" && h("input", { required: true, maxlength: 80, value: given.name ?? "" });
  const content = [notice(name ? "warn" : "bad", error.message), name && field("Another name", name)];
  if (await ask("It could not be added", content, "Try again", () => {})) arrive(name ? { ...given, name: name.value } : given);
}

/** The bar has a value only when the server knows one. Closing it lets the work go on. */
function progress(file, isMeme) {
  const step = h("p", { role: "status" }, isMeme ? "Looking at the picture…" : "Reading the file…");
  const bar = h("progress", { "aria-label": "Progress" });
  const clock = h("span.small.muted");
  const thumbnail = h("canvas", { hidden: true });
  const away = button("Wait elsewhere", () => dialog.close(), { kind: "quiet" });
  const title = h("h2", isMeme ? "Awakening" : "Importing");
  const dialog = modal("dialog.arriving", "A new character", h(".stack", thumbnail, title, step, bar, h(".row.apart", clock, away)));
  if (file && isMeme) draw(file, thumbnail).catch(() => {});

  const began = Date.now();
  const timer = setInterval(() => (clock.textContent = `${Math.round((Date.now() - began) / 1000)} s`), 1000);
  const ending = new AbortController();
  const onframe = ({ type, progress: done }) => {
    if (type !== "awakening") return;
    step.textContent = "The model is writing its character…";
    if (done) bar.value = done;
  };
  connect("/v1/events", { signal: ending.signal, onframe });
  if (!file) onframe({ type: "awakening", progress: null });
  dialog.addEventListener("close", () => {
    clearInterval(timer);
    ending.abort();
  });
  return dialog;
}

async function draw(file, canvas) {
  const picture = await createImageBitmap(file, { resizeHeight: 320, resizeQuality: "high" });
  Object.assign(canvas, { width: picture.width, height: picture.height, hidden: false });
  canvas.getContext("2d").drawImage(picture, 0, 0);
}
