// A real server in a folder of its own, and Chromium.

const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { chromium } = require("playwright-core");

const GUESTS = ["../guests/probe.wasm", "../../examples/quickstart/counter.wasm"];
/** Only a test that is failing waits this long. */
const PATIENCE_MS = 60_000;
const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"];

/** All of it ends with the test `t`. */
async function start(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "tickcell-"));
  const file = (name) => path.join(folder, name);
  for (const guest of GUESTS)
    fs.copyFileSync(path.join(__dirname, guest), file(path.basename(guest)));
  const options = { cwd: folder, env: { HOME: folder }, encoding: "utf8" };
  const serve = ["serve", "--json", "--listen", "127.0.0.1:0"];
  const server = spawn(process.env.TICKCELL, serve, {
    ...options,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(server, "exit");
  t.after(async () => {
    server.kill("SIGKILL");
    await exited;
    fs.rmSync(folder, { recursive: true });
  });
  const { url } = JSON.parse(await once(server.stdout, "data"));

  /** A command's JSON, which is its error if it fails. */
  const run = (...words) => {
    const input = "a secret's value";
    return JSON.parse(
      spawnSync(process.env.TICKCELL, ["--json", ...words], { ...options, input }).stdout,
    );
  };
  const apply = (manifest, ...words) => {
    fs.writeFileSync(file("jobs.toml"), manifest);
    assert.equal(run("apply", "jobs.toml", ...words).error, undefined);
  };
  /** Returns once the worker has joined. */
  const work = async (poolToken, pool, name) => {
    const env = { ...options.env, TICKCELL_TOKEN: poolToken };
    const words = [
      "worker",
      "--json",
      "--pool",
      pool,
      "--name",
      name,
      "--cache-dir",
      "tickcell-data/compiled",
    ];
    const worker = spawn(process.env.TICKCELL, words, {
      ...options,
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    t.after(() => worker.kill("SIGKILL"));
    await once(worker.stdout, "data");
  };
  const token = fs.readFileSync(file("tickcell-data/operator.token"), "utf8").trim();
  return { url, token, file, run, apply, work, server, visit: await browser(t, url, token) };
}

/** Returns a function that opens a page, signed in. A fault in any of them fails the test. */
async function browser(t, baseURL, operatorToken) {
  const programs = process.env.PATH.split(path.delimiter).map((folder) =>
    path.join(folder, "chromium"),
  );
  const chrome = await chromium.launch({
    executablePath: programs.find(fs.existsSync),
    args: QUIET,
  });
  const faults = [];
  t.after(async () => {
    await chrome.close();
    assert.deepEqual(faults, []);
  });

  return async ({ token = operatorToken, ...settings } = {}) => {
    const page = await chrome.newPage({ baseURL, timezoneId: "America/New_York", ...settings });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()),
    );
    page.on(
      "request",
      (request) => request.url().startsWith(baseURL) || faults.push(request.url()),
    );
    page.on("dialog", (dialog) =>
      dialog.type() === "confirm" ? dialog.accept() : faults.push("a script ran"),
    );
    await page.goto("/");
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    return page;
  };
}

module.exports = { start };
