// `node sdk/js/build/main.js SOURCE OUTPUT`, in a project's folder, makes a component of its job.

import { spawnSync } from "node:child_process";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { build } from "esbuild";

import { originsOf } from "./origins.js";

const JCO = "node_modules/@bytecodealliance/jco/dist/jco.js";

/** @satisfies {import("esbuild").BuildOptions} */
const OPTIONS = {
  format: "esm",
  outfile: "bundle.js",
  write: false,
  logLevel: "warning",
};

/** @param {string} source */
async function requireDefaultExport(source) {
  const { metafile } = await build({
    ...OPTIONS,
    entryPoints: [source],
    metafile: true,
    logLevel: "error",
  });
  if (!metafile.outputs[OPTIONS.outfile]?.exports.includes("default")) {
    throw new Error(
      `${source} has no default export; write \`export default function run(job) { ... }\``,
    );
  }
}

/** @param {string} source */
async function bundle(source) {
  // The dynamic import puts off the job's top level until a run, which keeps it out of the snapshot.
  const contents = `
    import { handlerOf } from "./sdk/js/src/guest.js";
    export const handler = handlerOf(() => import(${JSON.stringify(`./${source}`)}), () => TICKCELL_ORIGINS);`;
  const { outputFiles } = await build({
    ...OPTIONS,
    stdin: { contents, resolveDir: "." },
    bundle: true,
    // The engine has the web's interfaces, and none of Node's.
    platform: "browser",
    conditions: ["worker", "module"],
    target: "es2023",
    // Or else it would be fixed as "development", whatever the run's environment.
    define: { "process.env.NODE_ENV": "globalThis.process.env.NODE_ENV" },
    external: ["tickcell:*", "wasi:*"],
    sourcemap: "external",
    sourcesContent: false,
  });
  /** @param {string} ending */
  const output = (ending) => outputFiles.find((file) => file.path.endsWith(ending))?.text ?? "";
  const origins = originsOf(JSON.parse(output(".map")), (file) =>
    /^(sdk\/js\/|<stdin>)/.test(file) ? "" : file,
  );
  return `${output(".js")}\nconst TICKCELL_ORIGINS = ${JSON.stringify(origins)};\n`;
}

/**
 * @param {string} code
 * @param {string} scratch
 * @param {string} output
 */
async function toComponent(code, scratch, output) {
  const [sourcePath, witPath] = [join(scratch, OPTIONS.outfile), join(scratch, "wit")];
  await writeFile(sourcePath, code);
  await cp("sdk/wit", witPath, { recursive: true, dereference: true });
  await cp("sdk/js/build/world.wit", join(witPath, "world.wit"));
  // With `fetch-event`, the component would be an HTTP handler too.
  const options = ["--wit", witPath, "--world-name", "javascript", "--disable", "fetch-event"];
  const { status } = spawnSync(
    process.execPath,
    [JCO, "componentize", sourcePath, ...options, "--out", output],
    { stdio: ["ignore", "ignore", "inherit"] },
  );
  if (status !== 0) throw new Error("jco could not make a component");
}

const [source = "job.js", output = "job.wasm"] = process.argv.slice(2);
const scratch = await mkdtemp(join(tmpdir(), "tickcell-"));
try {
  await requireDefaultExport(source);
  await toComponent(await bundle(source), scratch, output);
} catch (error) {
  // esbuild has printed its own.
  if (!(error instanceof Error && "errors" in error))
    console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await rm(scratch, { recursive: true });
}
