// What a slot's state is called, and its tone.

import { toast } from "../../lib/ui.js";

export const STATES = {
  coming: ["Coming", ""],
  due: ["Being written", "info"],
  draft: ["Draft", "warn"],
  ready: ["Waiting to be sent", "info"],
  sending: ["Being sent", "info"],
  posted: ["Posted", "good"],
  "dry-run": ["Dry run", ""],
  rejected: ["Rejected", ""],
  skipped: ["Skipped", ""],
  missed: ["Missed", "bad"],
  failed: ["Failed", "bad"],
  unknown: ["In doubt", "bad"],
};

/** Say what became of a post that was just acted on. */
export function tellOf({ state, reason }) {
  if (state === "draft") return reason ? toast(`Not sent. ${reason}`, "bad") : toast("The draft is ready.");
  const [name, tone] = STATES[state];
  toast(`${name}. ${reason}`, tone || "info");
}
