// From the address to a page, whose default export fills `view`. `signal` aborts when it is left,
// and `guard(mayLeave)` lets it object to that.

import { get, me } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { button, complain, empty, link, loading } from "./lib/ui.js";
import { markInMenu, restoreTheme, showMenu } from "./menu.js";
import { barrierTo, mayOpen, PAGES } from "./pages.js";
import { readiness } from "./shared/readiness.js";

const SHOW_READINESS = ["cast", "chat", "bots", "models", "communities"];

const main = document.getElementById("main");
const styles = new Map();
let shown = null;

async function show(event) {
  if (shown && !shown.mayLeave()) return history.pushState(null, "", event.oldURL);
  shown?.leaving.abort();
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  const page = (shown = { leaving: new AbortController(), mayLeave: () => true });
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, ...params] = (path || "cast").split("/");
  const view = h(".view", loading());
  fill(main, view);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  const known = Object.hasOwn(PAGES, name) ? PAGES[name] : null;
  markInMenu(known?.under ?? name);
  document.title = known ? `${known.title} · Memekin` : "Memekin";
  const turnAway = (title, reason) => fill(view, empty(title, reason, link("See the cast", "#/cast")));
  if (!known) return turnAway("There is no such page", "Its address may be mistyped.");
  if (barrierTo(name)) return turnAway("This page is not open to your key", barrierTo(name));
  view.classList.add(`page-${name}`);
  try {
    const [module] = await Promise.all([import(`./pages/${name}.js`), styled(name)]);
    page.leaving.signal.throwIfAborted();
    await module.default({
      view,
      params: params.map(decodeURIComponent),
      query: new URLSearchParams(search),
      signal: page.leaving.signal,
      guard: (mayLeave) => (page.mayLeave = mayLeave),
    });
    if (SHOW_READINESS.includes(name) && mayOpen("bots")) view.prepend(readiness(page.leaving.signal, name !== "chat"));
  } catch (error) {
    if (error.status === 404) turnAway("It is not here", "It may have been deleted.");
    else fill(view, failure(error));
  }
}

function styled(name) {
  if (!styles.has(name)) {
    const sheet = h("link", { rel: "stylesheet", href: `/console/pages/${name}.css` });
    styles.set(name, new Promise((done) => (sheet.onload = sheet.onerror = done)));
    document.head.append(sheet);
  }
  return styles.get(name);
}

function failure(error) {
  return empty("This page cannot be shown", error.message, button("Try again", () => location.reload()));
}

restoreTheme();
document.getElementById("skip").onclick = () => main.focus();
addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError" || event.reason.status === 401) event.preventDefault();
  complain(event.reason);
});
try {
  Object.assign(me, await get("/v1/me"));
  showMenu();
  addEventListener("hashchange", show);
  await show();
  // The server takes half a second to make it the first time, and then keeps it.
  get("/v1/openapi.json").catch(() => {});
} catch (error) {
  fill(main, failure(error));
}
