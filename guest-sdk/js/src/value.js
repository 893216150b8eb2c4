// Between JavaScript's values and the contract's.

/** @import { Entries, Value } from "tickcell:job/types@0.1.0" */
/** @import { Json } from "./json.js" */

import { narrow, parseJson, stringifyJson } from "./json.js";

/**
 * @param {unknown} value
 * @param {string} what Names the value in an error.
 * @returns {Value | undefined} Nothing for null and undefined.
 */
export function encode(value, what) {
  if (value === null || value === undefined) return undefined;
  if (typeof value === "boolean") return { tag: "boolean", val: value };
  if (typeof value === "string") return { tag: "text", val: value.toWellFormed() };
  if (typeof value === "bigint" || Number.isSafeInteger(value)) {
    const integer = BigInt(/** @type {number | bigint} */ (value));
    // The engine's bindings trap on a negative s64, so that goes as JSON too.
    const fits = integer >= 0n && integer < 2n ** 63n;
    return fits ? { tag: "integer", val: integer } : { tag: "json", val: String(integer) };
  }
  if (typeof value === "number" && Number.isFinite(value)) return { tag: "float", val: value };
  try {
    const json = stringifyJson(value);
    return json === "null" ? undefined : { tag: "json", val: json };
  } catch (cause) {
    throw new TypeError(`${what} cannot be stored`, { cause });
  }
}

/**
 * @param {Value} value
 * @returns {Json}
 */
export function decode(value) {
  if (value.tag === "integer") return narrow(BigInt.asIntN(64, value.val));
  return value.tag === "json" ? parseJson(value.val) : value.val;
}

/**
 * @param {object} data
 * @returns {Entries}
 */
export function encodeEntries(data) {
  if (Object.prototype.toString.call(data) !== "[object Object]") {
    throw new TypeError("job data must be a plain object");
  }
  return Object.entries(data).flatMap(([key, item]) => {
    const value = encode(item, `the key "${key}" of job data`);
    return value ? [[key.toWellFormed(), value]] : [];
  });
}

/**
 * @param {Entries} entries
 * @returns {Record<string, Json>}
 */
export function decodeEntries(entries) {
  return Object.fromEntries(entries.map(([key, value]) => [key, decode(value)]));
}

/** @param {bigint} micros */
export function toDate(micros) {
  return new Date(Number(micros / 1000n));
}

/** @param {Date} date */
export function toMicros(date) {
  if (!(date instanceof Date) || Number.isNaN(date.getTime())) {
    throw new TypeError(`${date} is not a valid Date`);
  }
  // As above, it cannot be negative. Any time before 1970 is as much in the past.
  return BigInt(Math.max(date.getTime(), 0)) * 1000n;
}
