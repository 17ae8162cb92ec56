// The server's messages, and the console's own, with their code and links marked.

import { h } from "./dom.js";

/** A server's name or a model's error is anybody's text, so only these become links. */
const KNOWN_LINK = /(https:\/\/(?:discord\.com|t\.me|ollama\.com|openrouter\.ai|platform\.openai\.com)\/[\w/?&=%+.-]*\w)/;

/** What stands between backticks is code. */
export function withCode(text) {
  return text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
}

export function withLinks(text) {
  const linked = (href) => h("a", { href, target: "_blank", rel: "noopener noreferrer" }, href.slice("https://".length));
  return text.split(KNOWN_LINK).map((part, at) => (at % 2 ? linked(part) : withCode(part)));
}
