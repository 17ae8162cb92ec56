// One conversation's socket and history, kept in step with its log.

import { connect, get, pause } from "../../lib/api.js";

const LOOK_AGAIN_MS = 1500;
const PIECE_MS = 28;
const LONGEST_REVEAL_MS = 2500;
const STILL = matchMedia("(prefers-reduced-motion: reduce)");

/** Messages go one at a time, so at most one is in doubt when the connection breaks. */
export class Conversation {
  #unsent = [];
  #sent = null;
  #lastWords = "";
  #isCatchingUp = false;
  #work = Promise.resolve();
  #revealed = 0;

  constructor({ partner, log, signal, giveBack, offline }) {
    Object.assign(this, { character: partner?.id, log, signal, giveBack, offline });
  }

  async start() {
    const history = await this.#history();
    this.#show(history);
    if (history.waiting.length) this.#next(() => this.#catchUp());
    this.socket = connect("/v1/chat/stream", {
      signal: this.signal,
      onframe: (frame) => this.#next(() => this.#hear(frame)),
      onclose: () => (this.offline.hidden = false),
      onopen: () => {
        const wasLost = !this.offline.hidden;
        this.offline.hidden = true;
        this.#next(() => (wasLost ? this.#catchUp() : this.#send()));
      },
    });
  }

  say(text) {
    this.log.said(text);
    this.log.toEnd();
    this.#unsent.push(text);
    this.#send();
  }

  /** Frames come faster than they are shown, so each waits for the one before. */
  #next(step) {
    this.#work = this.#work.then(step).catch((error) => this.signal.aborted || this.log.failed(error.message));
  }

  #send() {
    if (this.#sent !== null || this.#isCatchingUp || !this.#unsent.length) return;
    if (this.socket.send({ character: this.character, text: this.#unsent[0] })) this.#sent = this.#lastWords = this.#unsent.shift();
  }

  async #hear(frame) {
    if (frame.type === "typing") return this.log.typing(frame.character);
    if (frame.type === "piece") {
      if (!frame.character) return;
      this.log.piece(frame.character, frame.text);
      this.#revealed += PIECE_MS;
      if (this.#revealed < LONGEST_REVEAL_MS && !STILL.matches && !document.hidden) await pause(PIECE_MS);
    } else if (frame.type === "reply") {
      this.#revealed = 0;
      this.log.done(frame, this.#lastWords);
      this.#lastWords = frame.text;
    } else {
      this.log.stopTyping();
      if (frame.type === "error") this.log.failed(frame.error.message, this.#sent);
      this.#sent = null;
      this.#send();
    }
  }

  /** A turn goes on without its socket, so the history has its reply, or soon will. */
  async #catchUp() {
    this.#isCatchingUp = true;
    try {
      let history = await this.#history();
      const known = [...history.waiting, history.data.find((line) => !line.character)?.text];
      if (this.#sent !== null && !known.includes(this.#sent)) this.giveBack(this.#sent);
      this.#show(history);
      if (!history.waiting.length) return;
      while (history.waiting.length) {
        await pause(LOOK_AGAIN_MS);
        history = await this.#history();
      }
      this.#show(history);
    } finally {
      this.#sent = null;
      this.#isCatchingUp = false;
      this.#send();
    }
  }

  #show(history) {
    const lastSaid = history.data.find((line) => !line.character)?.text;
    this.log.restore(history, (cursor) => this.#history(cursor));
    for (const text of history.waiting.filter((each) => each !== lastSaid)) this.log.said(text);
    if (history.waiting.length) this.log.typing(this.character);
    for (const text of this.#unsent) this.log.said(text);
  }

  #history(cursor) {
    return get("/v1/chat/history", { character: this.character, cursor }, this.signal);
  }
}
