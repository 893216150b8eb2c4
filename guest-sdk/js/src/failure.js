// From what a job throws to what its run shows.

/** @import { Failure, Instruction } from "tickcell:job/handler@0.1.0" */

import { inspect } from "./console.js";
import { JobError } from "./errors.js";

/**
 * Where the bundle's code came from. Each of its lines has spans, from right to left, of the form
 * `column,file,line`, with spaces between them. The SDK's own files have no name.
 *
 * @typedef {{ files: string[], lines: string[] }} Origins
 */

/** A chain of causes may be a loop. */
const MAX_CAUSES = 8;

/**
 * @param {unknown} thrown
 * @param {Origins} origins
 * @returns {Failure}
 */
export function toFailure(thrown, origins) {
  const chain = [thrown];
  for (
    let last = thrown;
    last instanceof Error && last.cause !== undefined && chain.length <= MAX_CAUSES;
  ) {
    last = last.cause;
    chain.push(last);
  }
  const stacks = chain.map((error) => (error instanceof Error ? frames(error, origins) : ""));
  return {
    message: chain.map(describe).join(": ").toWellFormed(),
    stack: [...new Set(stacks)].filter(Boolean).join("\n  caused by:\n") || undefined,
    instruction: thrown instanceof JobError ? instructionOf(thrown) : undefined,
  };
}

/** @param {unknown} thrown */
function describe(thrown) {
  if (!(thrown instanceof Error)) return typeof thrown === "string" ? thrown : inspect(thrown);
  const isPlain = thrown.name === "Error" || thrown.name === "JobError";
  return String(isPlain && thrown.message ? thrown.message : thrown);
}

/**
 * @param {Error} error
 * @param {Origins} origins
 */
function frames(error, { files, lines }) {
  // The engine writes a frame as `name@file:line:column`, and marks those that were awaited.
  const found = String(error.stack).matchAll(/^(?:async\*)?(.*)@.*bundle\.js:(\d+):(\d+)$/gm);
  const placed = [...found].flatMap(([, name, line, column]) => {
    const spans =
      lines[Number(line) - 1]?.split(" ").map((span) => span.split(",").map(Number)) ?? [];
    const [, file = -1, original] =
      spans.find(([start = 0]) => start < Number(column)) ?? spans.at(-1) ?? [];
    const place = `${files[file]}:${original}`;
    return files[file] ? [name ? `    at ${name} (${place})` : `    at ${place}`] : [];
  });
  return placed.join("\n");
}

/**
 * @param {JobError} error
 * @returns {Instruction | undefined}
 */
function instructionOf({ instruction }) {
  if (typeof instruction !== "object") return instruction && { tag: instruction };
  const delay = Math.min(Math.ceil(instruction.retryAfterMs), Number.MAX_SAFE_INTEGER);
  return { tag: "retry-after", val: BigInt(delay) };
}
