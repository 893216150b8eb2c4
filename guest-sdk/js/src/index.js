// A job is the default export of `job.js` or `job.ts`: a function, async or not, that takes a `Job`.
// What it returns is the run's result, and what it throws fails the run.

export { HostError, JobError } from "./errors.js";
export { Job } from "./job.js";
export { parseJson, stringifyJson } from "./json.js";

/** @typedef {import("./job.js").Context} Context */
/** @typedef {import("./job.js").Parent} Parent */
/** @typedef {import("./json.js").Json} Json */
/** @typedef {import("./scheduler.js").LiveRun} LiveRun */
