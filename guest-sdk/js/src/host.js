// oxlint-disable-next-line typescript/triple-slash-reference -- ambient modules cannot be imported
/// <reference path="../generated/javascript.d.ts" />

/**
 * What a run calls: the contract's imports in the sandbox, and their stand-ins in a test.
 *
 * @typedef {object} Host
 * @property {typeof import("tickcell:job/context@0.1.0")} context
 * @property {typeof import("tickcell:job/control@0.1.0")} control
 * @property {Omit<typeof import("tickcell:job/data@0.1.0"), "get">} data
 * @property {Omit<typeof import("tickcell:job/report@0.1.0"), "explainTrap">} report
 * @property {typeof import("tickcell:job/scheduler@0.1.0")} scheduler
 * @property {Record<string, string | undefined>} env
 * @property {string[]} args
 */

import { HostError } from "./errors.js";

/**
 * Makes a call that tickcell may refuse. The bindings' own error has no readable message.
 *
 * @template T
 * @param {() => T} call
 * @returns {T}
 */
export function ask(call) {
  try {
    return call();
  } catch (error) {
    const { payload } = /** @type {{ payload?: import("tickcell:job/types@0.1.0").Error }} */ (
      error
    );
    throw payload ? new HostError(payload.tag, payload.val) : error;
  }
}
