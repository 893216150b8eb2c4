/** @import { Level } from "tickcell:job/report@0.1.0" */

/** Deeper than this, a value is only named. */
const DEPTH = 4;

/**
 * The methods of a console that writes to a run's log.
 *
 * @param {(level: Level, message: string) => void} log
 * @param {(error: Error) => string} explain
 */
export function levelledConsole(log, explain) {
  /** @type {(level: Level) => (...values: unknown[]) => void} */
  const at =
    (level) =>
    (...values) =>
      log(level, format(values, explain).toWellFormed());
  return {
    trace: at("trace"),
    debug: at("debug"),
    log: at("info"),
    info: at("info"),
    dir: at("info"),
    table: at("info"),
    warn: at("warn"),
    error: at("error"),
    /** @type {(holds?: unknown, ...values: unknown[]) => void} */
    assert: (holds, ...values) => {
      if (!holds) at("error")("Assertion failed:", format(values, explain));
    },
  };
}

/**
 * @param {unknown[]} values
 * @param {(error: Error) => string} explain
 */
function format(values, explain) {
  /** @param {unknown} value */
  const show = (value) => {
    if (value instanceof Error) return explain(value);
    return typeof value === "string" ? value : inspect(value);
  };
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values.map(show).join(" ");
  const filled = first.replace(/%[%sdifoOjc]/g, (mark) => {
    if (mark === "%%") return "%";
    if (rest.length === 0) return mark;
    const value = rest.shift();
    if (mark === "%i" && typeof value === "number") return String(Math.trunc(value));
    return mark === "%c" ? "" : show(value);
  });
  return [filled, ...rest.map(show)].join(" ");
}

/**
 * Any value, on one line.
 *
 * @param {unknown} value
 * @param {unknown[]} [within]
 * @returns {string}
 */
export function inspect(value, within = []) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return `[Function ${value.name}]`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if ([Error, RegExp, URL].some((kind) => value instanceof kind)) return String(value);
  if (within.includes(value)) return "[Circular]";
  const kind = value.constructor?.name ?? "Object";
  if (within.length > DEPTH) return `[${kind}]`;
  /** @param {unknown} item */
  const inner = (item) => inspect(item, [...within, value]);
  if (Array.isArray(value)) return `[${value.map(inner).join(", ")}]`;
  if (value instanceof Map || value instanceof Set) return `${kind} ${inner([...value])}`;
  const fields = Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`);
  return fields.length === 0 ? "{}" : `{ ${fields.join(", ")} }`;
}
