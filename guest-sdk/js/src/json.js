// JSON whose integers lose nothing. Each number stands in as its index in a list while the
// language's own parser or printer does the rest, so no marker can collide with the data.

/** @typedef {null | boolean | number | bigint | string | Json[] | { [key: string]: Json }} Json */

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/**
 * As `JSON.parse`, but an integer beyond `Number.MAX_SAFE_INTEGER` is a bigint.
 *
 * @param {string} text
 * @returns {Json}
 */
export function parseJson(text) {
  // Parsed first in any case, so that a syntax error has its true position.
  const rounded = JSON.parse(text);
  if (!/\d{16}/.test(text)) return rounded;
  /** @type {(number | bigint)[]} */
  const numbers = [];
  const indexed = replaceNumbers(text, (token) => {
    return String(numbers.push(/^-?\d+$/.test(token) ? narrow(BigInt(token)) : Number(token)) - 1);
  });
  return JSON.parse(indexed, (_, value) => (typeof value === "number" ? numbers[value] : value));
}

/**
 * As `JSON.stringify`, but a bigint is an integer, and what would be silently lost is an error.
 *
 * @param {unknown} value
 * @returns {string}
 */
export function stringifyJson(value) {
  /** @type {string[]} */
  const numbers = [];
  const indexed = JSON.stringify(value ?? null, (_, item) => {
    const type = typeof item;
    if (type === "bigint") return numbers.push(String(item)) - 1;
    if (type === "number" || item instanceof Number) return numbers.push(print(Number(item))) - 1;
    const isOpaque = [Map, Set, Promise].some((kind) => item instanceof kind);
    if (isOpaque || type === "function" || type === "symbol") {
      throw new TypeError(`a ${isOpaque ? item.constructor.name : type} is not JSON`);
    }
    return item;
  });
  return replaceNumbers(indexed ?? "null", (index) => String(numbers[Number(index)]));
}

/**
 * A number, where one can hold it.
 *
 * @param {bigint} integer
 */
export function narrow(integer) {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

/** @param {number} number */
function print(number) {
  if (!Number.isFinite(number)) throw new TypeError(`${number} is not JSON`);
  // In plain digits, a large float would be read back as a bigint.
  return Math.abs(number) > Number.MAX_SAFE_INTEGER ? number.toExponential() : String(number);
}

/**
 * @param {string} json
 * @param {(token: string) => string} replace
 */
function replaceNumbers(json, replace) {
  return json.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : replace(token)));
}
