// Runs a job in Node.js, in a unit test, with no Wasm and no server.

/** @import { Level } from "tickcell:job/report@0.1.0" */
/** @import { Host } from "./host.js" */
/** @import { Context, Job, Json, LiveRun, Parent } from "./index.js" */

import { levelledConsole } from "./console.js";
import { perform } from "./job.js";
import { decode, decodeEntries, encode, encodeEntries, toDate, toMicros } from "./value.js";

/** @typedef {"data" | "context" | "parent" | "tenantContext" | "env" | "args" | "stopRequested" | "liveRuns" | "fetch"} Setting */

let isRunning = false;

/** Set what a run is to see, `run` it, and look at what it did. No limit or grant is enforced. */
export class TestHost {
  /** @type {Record<string, Json>} As it is stored: after a success, or at a checkpoint. */
  data = {};
  /** @type {Partial<Context>} What is to differ from a first, manual firing. */
  context = {};
  /** @type {Parent | undefined} */
  parent;
  /** @type {Record<string, Json>} */
  tenantContext = {};
  /** @type {Record<string, string>} Variables and secrets. During a run, it is all of `process.env`. */
  env = {};
  /** @type {string[]} */
  args = [];
  stopRequested = false;
  /** @type {LiveRun[]} */
  liveRuns = [];
  /** @type {(request: Request) => Response | Promise<Response>} Answers the job's requests. */
  fetch = (request) => {
    throw new TypeError(`nothing answers ${request.url}; give the TestHost a \`fetch\``);
  };

  /** @type {{ level: Level, message: string }[]} */
  log = [];
  /** @type {{ done: number, total?: number, message: string } | undefined} The last that was reported. */
  progress;
  /** @type {{ job: string, at?: Date, name?: string, data: Record<string, Json> }[]} Firings and one-shots. */
  requested = [];

  /** @param {Partial<Pick<TestHost, Setting>>} [settings] */
  constructor(settings = {}) {
    Object.assign(this, settings);
  }

  /**
   * Gives the result as a server would store it, or rejects with what the job threw. It replaces
   * `console`, `fetch` and `process.env` meanwhile, so runs cannot overlap.
   *
   * @template {object} Data
   * @param {(job: Job<Data>) => unknown} handler
   * @returns {Promise<Json | undefined>}
   */
  async run(handler) {
    if (isRunning) throw new Error("another run has not ended; await each `run`");
    const host = this.#host();
    const original = { console, fetch, env: process.env };
    isRunning = true;
    globalThis.console = {
      ...console,
      ...levelledConsole(host.report.log, (error) => error.stack ?? String(error)),
    };
    globalThis.fetch = async (input, init) => this.fetch(new Request(input, init));
    process.env = host.env;
    try {
      const result = await perform(handler, host);
      // A run that is interrupted keeps only its checkpoints.
      if (!this.stopRequested) host.data.checkpoint();
      return result && decode(result);
    } finally {
      globalThis.console = original.console;
      globalThis.fetch = original.fetch;
      process.env = original.env;
      isRunning = false;
    }
  }

  /** @returns {Host} */
  #host() {
    const data = new Map(encodeEntries(this.data));
    return {
      env: { ...this.env },
      args: [...this.args],
      context: {
        current: () => this.#context(),
        parent: () =>
          this.parent && {
            ...this.parent,
            result: encode(this.parent.result, "the parent's result"),
          },
        tenantContext: () => encodeEntries(this.tenantContext),
      },
      control: { stopRequested: () => this.stopRequested },
      data: {
        all: () => [...data],
        set: (key, value) => void data.set(key, value),
        remove: (key) => void data.delete(key),
        checkpoint: () => {
          this.data = decodeEntries([...data]);
        },
      },
      report: {
        log: (level, message) => void this.log.push({ level, message }),
        progress: (done, total, message) => {
          this.progress = {
            done: Number(done),
            total: total === undefined ? undefined : Number(total),
            message,
          };
        },
      },
      scheduler: {
        liveRuns: () =>
          this.liveRuns.map((run) => ({ ...run, scheduledAt: toMicros(run.scheduledAt) })),
        fire: (job, entries) => String(this.requested.push({ job, data: decodeEntries(entries) })),
        scheduleOnce: (job, at, name, entries) => {
          const count = this.requested.push({
            job,
            at: toDate(at),
            name,
            data: decodeEntries(entries),
          });
          return `DEFAULT/${name ?? count}`;
        },
      },
    };
  }

  #context() {
    const now = new Date();
    const { scheduledAt = now, startedAt = now, previousFire, nextFire, ...given } = this.context;
    return {
      job: "DEFAULT/test",
      description: "",
      firingId: "1",
      runId: "1",
      attempt: 1,
      refireCount: 0,
      recovering: false,
      shardIndex: 0,
      shardCount: 1,
      ...given,
      scheduledAt: toMicros(scheduledAt),
      startedAt: toMicros(startedAt),
      previousFire: previousFire && toMicros(previousFire),
      nextFire: nextFire && toMicros(nextFire),
    };
  }
}
