// The component's export. The build evaluates this module and takes a snapshot, so all that
// belongs to a run, and the job's own module with it, waits until `run`.

/** @import { Origins } from "./failure.js" */

import * as context from "tickcell:job/context@0.1.0";
import * as control from "tickcell:job/control@0.1.0";
import * as data from "tickcell:job/data@0.1.0";
import * as report from "tickcell:job/report@0.1.0";
import * as scheduler from "tickcell:job/scheduler@0.1.0";
import { getArguments, getEnvironment } from "wasi:cli/environment@0.2.0";

import { levelledConsole } from "./console.js";
import { toFailure } from "./failure.js";
import { perform } from "./job.js";
import { watchTimers } from "./timers.js";

/**
 * @param {() => Promise<{ default?: (job: import("./job.js").Job) => unknown }>} load
 * @param {() => Origins} origins
 */
export function handlerOf(load, origins) {
  /** @param {Error} error */
  const explain = (error) => {
    const { message, stack } = toFailure(error, origins());
    return stack ? `${message}\n${stack}` : message;
  };
  return {
    async run() {
      const env = Object.fromEntries(getEnvironment());
      const args = getArguments().slice(1);
      // Packages look in `versions` to learn that this is not Node.js.
      Object.assign(globalThis, { process: { env, versions: {} } });
      Object.assign(console, levelledConsole(report.log, explain));
      const timers = watchTimers();
      const work = async () => {
        const handler = (await load()).default;
        if (typeof handler !== "function")
          throw new TypeError("the job's default export must be a function");
        return perform(handler, { context, control, data, report, scheduler, env, args });
      };
      try {
        return await Promise.race([work(), timers.failure]);
      } catch (thrown) {
        throw Object.assign(new Error("the job failed"), { payload: toFailure(thrown, origins()) });
      } finally {
        timers.cancel();
      }
    },
  };
}
