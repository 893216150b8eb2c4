import { SourceMap } from "node:module";

/**
 * Reduces a source map to what a failure needs, in a form that a run can use without decoding it all.
 *
 * @param {import("node:module").SourceMapPayload} payload
 * @param {(source: string) => string} nameOf Gives an empty name to a file that stacks leave out.
 * @returns {import("../src/failure.js").Origins}
 */
export function originsOf(payload, nameOf) {
  const map = new SourceMap(payload);
  const indexes = new Map(payload.sources.map((source, index) => [source, index]));
  const lines = payload.mappings.split(";").map((_, line) => {
    /** @type {{ column: number, origin: string }[]} */
    const spans = [];
    let entry = map.findEntry(line, Infinity);
    while ("generatedLine" in entry && entry.generatedLine === line) {
      const origin = `${indexes.get(entry.originalSource)},${entry.originalLine + 1}`;
      if (spans.at(-1)?.origin === origin) spans.pop();
      spans.push({ column: entry.generatedColumn, origin });
      entry = map.findEntry(line, entry.generatedColumn - 1);
    }
    return spans.map(({ column, origin }) => `${column},${origin}`).join(" ");
  });
  return { files: payload.sources.map(nameOf), lines };
}
