// The pieces that pages are made of. A `tone` is good, warn, bad or info.

import { h } from "./dom.js";
import { moment, relative } from "./format.js";
import { icon } from "./icons.js";

let fields = 0;

export function heading(title, subtitle, ...actions) {
  const words = h("div", h("h1", title), subtitle && h("p", subtitle));
  return h("header.heading", words, actions.some(Boolean) && h(".row", actions));
}

/** It shows that it is busy until `action` is done, and shows a failure as a toast. */
export function button(label, action, { kind = "", icon: name, ...attributes } = {}) {
  const onclick = (event) => busy(event.currentTarget, action).catch(complain);
  return h("button.button", { type: "button", class: kind, onclick, ...attributes }, name && icon(name), label);
}

export function link(label, href, { kind = "", icon: name, ...attributes } = {}) {
  return h("a.button", { href, class: kind, ...attributes }, name && icon(name), label);
}

/** A failure of `submit` is shown at the form's end. */
export function form(submit, ...content) {
  const failure = h("p.notice.bad", { role: "alert", hidden: true });
  const onsubmit = (event) => {
    event.preventDefault();
    failure.hidden = true;
    busy(event.submitter ?? event.target, submit).catch((error) => {
      failure.textContent = error.message;
      failure.hidden = error.name === "AbortError";
    });
  };
  return h("form.stack", { onsubmit }, content, failure);
}

export function field(label, control, hint) {
  control.id ||= `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const help = hint && h("p.small.muted", { id: `${control.id}-hint` }, hint);
  return h(".field", h("label", { for: control.id }, label), control, help);
}

/** One of a few. `options` is a list of `[value, label]`. */
export function choices(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) => {
    const onclick = ({ currentTarget }) => {
      for (const each of buttons) each.setAttribute("aria-pressed", each === currentTarget);
      choose(value);
    };
    return h("button", { type: "button", "aria-pressed": value === chosen, onclick }, text);
  });
  return h(".choices", { role: "group", "aria-label": label }, buttons);
}

export const badge = (text, tone = "") => h("span.badge", { class: tone }, text);
export const notice = (tone, ...content) => h(".notice", { class: tone }, content);
export const loading = (text = "Loading") => h(".loading", { role: "status" }, text);
export const empty = (title, advice, ...actions) => h(".empty", h("strong", title), h("p", advice), actions);
export const when = (time) => h("time", { datetime: time, title: moment(time) }, relative(time));

export function mood(emotion, text = emotion) {
  return h("span.badge", h("span.dot", { style: { color: `var(--${emotion})` } }), text);
}

export function avatar({ name, picture }, size = 40) {
  const style = { "--size": `${size}px` };
  if (picture) return h("img.avatar", { src: picture, alt: "", loading: "lazy", style });
  return h("span.avatar", { "aria-hidden": true, style }, [...name][0]?.toUpperCase());
}

export function toast(text, tone = "good") {
  const element = h(".toast", { class: tone, onclick: () => element.remove() }, text);
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), tone === "good" ? 3500 : 9000);
}

export function complain(error) {
  if (error.name !== "AbortError") toast(error.message, "bad");
}

/** Show a dialog, which is gone once it closes. */
export function modal(selector, label, ...content) {
  const dialog = h(selector, { "aria-label": label, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A dialog whose button does `action`. It stays open on a failure. Resolves to whether it was done. */
export function ask(title, content, label, action, kind = "primary") {
  const submit = async () => {
    await action();
    dialog.close("done");
  };
  const buttons = h(".row.ends", button("Cancel", () => dialog.close()), h("button.button", { class: kind }, label));
  const dialog = modal("dialog", title, form(submit, h("h2", title), content, buttons));
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "done")));
}

/** It is not disabled meanwhile, which would take the keyboard's focus from it. */
async function busy(element, action) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await action();
  } finally {
    element.removeAttribute("aria-busy");
  }
}
