/**
 * - `refire-now`: run again at once. That uses no attempt, and is bounded.
 * - `{ retryAfterMs }`: make another attempt after that delay, in place of the job's back-off.
 * - `no-retry`: make no other attempt.
 * - `unschedule-trigger`, `unschedule-all`: finish the trigger that fired, or all of the job's.
 *
 * @typedef {(typeof NAMED)[number] | { retryAfterMs: number }} Instruction
 */

const NAMED = /** @type {const} */ ([
  "refire-now",
  "no-retry",
  "unschedule-trigger",
  "unschedule-all",
]);

/** Fails the run as any error does, and says what is to happen next. */
export class JobError extends Error {
  /**
   * @param {string} message
   * @param {{ instruction?: Instruction, cause?: unknown }} [options]
   */
  constructor(message, options = {}) {
    super(message, options);
    const { instruction } = options;
    if (instruction !== undefined && !isInstruction(instruction)) {
      const known = `${NAMED.join(", ")} or { retryAfterMs: 0 or more }`;
      throw new TypeError(`the instruction for "${message}" must be ${known}`);
    }
    this.name = "JobError";
    /** @readonly */
    this.instruction = instruction;
  }
}

/** tickcell refused a call. */
export class HostError extends Error {
  /**
   * @param {import("tickcell:job/types@0.1.0").Error["tag"]} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.name = "HostError";
    /** @readonly */
    this.code = code;
  }
}

/** @param {Instruction} instruction */
function isInstruction(instruction) {
  if (typeof instruction === "string") return NAMED.includes(instruction);
  return Number.isFinite(instruction?.retryAfterMs) && instruction.retryAfterMs >= 0;
}
