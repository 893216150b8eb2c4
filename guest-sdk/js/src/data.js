/** @import { Host } from "./host.js" */

import { ask } from "./host.js";
import { decodeEntries, encodeEntries } from "./value.js";

/** Job data as a plain object. It is compared, not watched, so a change at any depth counts. */
export class TrackedData {
  #host;
  #sent;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
    this.object = decodeEntries(host.data.all());
    // Encoded again, so that a value which only reads differently here, as 1.0 does, is left alone.
    this.#sent = new Map(encodeEntries(this.object));
  }

  /** Tells the host of the keys that have changed. */
  flush() {
    const current = new Map(encodeEntries(this.object));
    for (const key of this.#sent.keys()) {
      if (current.has(key)) continue;
      this.#host.data.remove(key);
      this.#sent.delete(key);
    }
    for (const [key, value] of current) {
      const sent = this.#sent.get(key);
      if (sent?.tag === value.tag && sent.val === value.val) continue;
      ask(() => this.#host.data.set(key, value));
      this.#sent.set(key, value);
    }
  }
}
