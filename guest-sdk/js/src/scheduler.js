/** @import { Host } from "./host.js" */

import { ask } from "./host.js";
import { encodeEntries, toDate, toMicros } from "./value.js";

/**
 * @typedef {Omit<import("tickcell:job/scheduler@0.1.0").LiveRun, "scheduledAt">
 *   & { scheduledAt: Date }} LiveRun
 */

/**
 * The tenant's own scheduler. A job needs `scheduler = ["read", "write"]` in its manifest, or the
 * one of them that a call names. Calls take effect at once, and stay though the run fails.
 */
export class Scheduler {
  #calls;

  /** @param {Host} host */
  constructor(host) {
    this.#calls = host.scheduler;
  }

  /**
   * Newest first, with the caller's own. Needs `read`.
   *
   * @returns {LiveRun[]}
   */
  liveRuns() {
    const runs = ask(() => this.#calls.liveRuns());
    return runs.map((run) => ({ ...run, scheduledAt: toDate(run.scheduledAt) }));
  }

  /**
   * Fires a job now, and returns the firing's id. Needs `write`.
   *
   * @param {string} job
   * @param {object} [data]
   */
  fire(job, data = {}) {
    return ask(() => this.#calls.fire(String(job), encodeEntries(data)));
  }

  /**
   * Gives a job a one-shot trigger, and returns its key. Passing the same `name` again replaces
   * that trigger, so a run that is repeated does not schedule twice. Needs `write`.
   *
   * @param {string} job
   * @param {Date} at
   * @param {{ name?: string, data?: object }} [options]
   */
  scheduleOnce(job, at, { name, data = {} } = {}) {
    return ask(() =>
      this.#calls.scheduleOnce(String(job), toMicros(at), name?.toString(), encodeEntries(data)),
    );
  }
}
