import { JobError } from "tickcell";
import { parse } from "yaml";

/**
 * Reads a stock list in YAML, and warns once of each item that has run low.
 *
 * @param {import("tickcell").Job<{ stock: string, minimum: number, low?: string[] }>} job
 */
export default function run({ data }) {
  const low = Object.entries(read(data.stock))
    .filter(([, count]) => count < data.minimum)
    .map(([item]) => item);
  for (const item of low) {
    if (!data.low?.includes(item)) console.warn(`${item} has run low`);
  }
  data.low = low;
  return low;
}

/**
 * @param {string} text
 * @returns {Record<string, number>}
 */
function read(text) {
  try {
    return parse(text) ?? {};
  } catch (cause) {
    throw new JobError("the stock list is not YAML", { cause, instruction: "no-retry" });
  }
}
