// How an account is doing.

import { h } from "../lib/dom.js";
import { platformName } from "../lib/format.js";
import { withLinks } from "../lib/prose.js";
import { badge, notice } from "../lib/ui.js";

const STATES = { online: ["online", "good"], offline: ["offline", "warn"], needs_owner: ["needs you", "bad"] };

const summary = ({ platform, state }) => `${platformName(platform)} ${STATES[state][0]}`;
const tone = ({ state }) => STATES[state][1];

export const accountBadge = (account) => badge(summary(account), tone(account));

export function accountNotice(account) {
  return notice(tone(account), h("strong", `${summary(account)}. `), withLinks(account.trouble || "It is connecting."));
}
