/** @import { ParentFiring, RunContext } from "tickcell:job/context@0.1.0" */
/** @import { Host } from "./host.js" */
/** @import { Json } from "./json.js" */

import { TrackedData } from "./data.js";
import { ask } from "./host.js";
import { Scheduler } from "./scheduler.js";
import { decode, decodeEntries, encode, toDate } from "./value.js";

/** @typedef {{ scheduledAt: Date, startedAt: Date, previousFire?: Date, nextFire?: Date }} Times */
/** @typedef {Omit<RunContext, keyof Times> & Times} Context */
/** @typedef {Omit<ParentFiring, "result"> & { result?: Json }} Parent */

/**
 * What a job's function is given.
 *
 * @template {object} [Data=Record<string, Json | undefined>] Taken on trust: it is not checked.
 */
export class Job {
  #host;
  #data;

  /**
   * @param {Host} host
   * @param {TrackedData} data
   */
  constructor(host, data) {
    this.#host = host;
    this.#data = data;
    const context = host.context.current();
    /**
     * Why, and for when, this run takes place.
     *
     * @readonly
     * @type {Context}
     */
    this.context = {
      ...context,
      scheduledAt: toDate(context.scheduledAt),
      startedAt: toDate(context.startedAt),
      previousFire: context.previousFire === undefined ? undefined : toDate(context.previousFire),
      nextFire: context.nextFire === undefined ? undefined : toDate(context.nextFire),
    };
    /** @readonly */
    this.scheduler = new Scheduler(host);
  }

  /**
   * Change it as any object. The changes are stored if the run succeeds, or at a checkpoint. Null
   * and undefined remove a key. An integer beyond `Number.MAX_SAFE_INTEGER` is a bigint.
   */
  get data() {
    return /** @type {Data} */ (this.#data.object);
  }

  /**
   * The firing whose end set off this one.
   *
   * @returns {Parent | undefined}
   */
  get parent() {
    const parent = this.#host.context.parent();
    return parent && { ...parent, result: parent.result && decode(parent.result) };
  }

  /**
   * The tenant's context map, which all of its jobs can read.
   *
   * @returns {Readonly<Record<string, Json>>}
   */
  get tenantContext() {
    return decodeEntries(this.#host.context.tenantContext());
  }

  /** The manifest's `env` and `secrets`. It is also `process.env`. */
  get env() {
    return this.#host.env;
  }

  /** The manifest's `args`. */
  get args() {
    return this.#host.args;
  }

  /**
   * Throws if the job is not given it.
   *
   * @param {string} name
   * @returns {string}
   */
  secret(name) {
    const value = this.#host.env[name];
    if (typeof value === "string") return value;
    throw new Error(`the job has no secret "${name}"; add it to \`secrets\` in the manifest`);
  }

  /** Stores the changes to `data` so far. They stay, however the run ends. */
  checkpoint() {
    this.#data.flush();
    ask(() => this.#host.data.checkpoint());
  }

  /**
   * Replaces what was reported before.
   *
   * @param {number} done
   * @param {number} [total]
   * @param {string} [message]
   */
  progress(done, total, message = "") {
    this.#host.report.progress(
      count(done),
      total === undefined ? undefined : count(total),
      String(message),
    );
  }

  /**
   * Whether the run has been interrupted. A job that has called this before gets a few seconds to
   * checkpoint and return. Any other is stopped at once.
   */
  stopRequested() {
    return this.#host.control.stopRequested();
  }
}

/**
 * Runs a job's function, and hands its changes to the host unless it throws.
 *
 * @template {object} Data
 * @param {(job: Job<Data>) => unknown} handler
 * @param {Host} host
 */
export async function perform(handler, host) {
  const data = new TrackedData(host);
  const result = encode(await handler(new Job(host, data)), "the job's result");
  data.flush();
  return result;
}

/** @param {number} number */
function count(number) {
  if (number >= 0 && number < 2 ** 64) return BigInt(Math.floor(Number(number)));
  throw new RangeError(`progress is counted from 0, and cannot be ${number}`);
}
