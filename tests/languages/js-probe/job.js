// What the scenario leaves out. It holds the example too, as each module is slow to compile.

import { HostError, JobError } from "tickcell";

import example from "./example.js";

const atTopLevel = { mode: process.env.MODE, random: Math.random(), now: Date.now() };

/** @type {Record<string, (job: import("tickcell").Job<any>) => unknown>} */
const modes = {
  example,
  fresh: (job) => ({
    ...atTopLevel,
    args: job.args,
    uuid: crypto.randomUUID(),
    late: atTopLevel.now >= job.context.scheduledAt.getTime(),
  }),
  nested({ data }) {
    data.ids.push(data.ids[0] + 1n, 2n ** 64n - 1n, -(2n ** 63n));
    data.least = -(2n ** 63n);
    return --data.below;
  },
  levels(job) {
    for (const level of /** @type {const} */ (["trace", "debug", "info", "warn", "error"])) {
      console[level]("%s:", level, { id: 1n });
    }
    job.progress(1, 2, "half");
    return job.stopRequested();
  },
  async reject(job) {
    job.data.kept = true;
    job.checkpoint();
    job.data.lost = true;
    await rejectLater();
  },
  refire({ context }) {
    if (context.refireCount === 0) throw new JobError("again", { instruction: "refire-now" });
    if (context.attempt === 1) throw new JobError("later", { instruction: { retryAfterMs: 1 } });
  },
  schedule({ scheduler, context }) {
    scheduler.fire("fired", { do: "nothing" });
    const key = scheduler.scheduleOnce("fired", new Date("2999-01-01T00:00:00Z"), { name: "once" });
    return { key, isLive: scheduler.liveRuns().some((run) => run.runId === context.runId) };
  },
  denied({ scheduler }) {
    try {
      return scheduler.liveRuns();
    } catch (error) {
      return error instanceof HostError && error.code;
    }
  },
  timer: () =>
    new Promise(() =>
      setTimeout(() => {
        throw new Error("in a timer");
      }),
    ),
  interval: () => void setInterval(() => {}, 10),
};

async function rejectLater() {
  await new Promise((resolve) => setTimeout(resolve));
  throw new RangeError("too late", { cause: "a reason" });
}

/** @param {import("tickcell").Job<{ do: string }>} job */
export default function run(job) {
  return modes[job.data.do]?.(job);
}
