// What people do in the console.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const { start } = require("./rig.js");

const MARKUP = `<img src=x onerror=alert(1)>"'&amp;`;

const probe = (name, lines) => `[[job]]\nname = '''${name}'''\nmodule = 'probe.wasm'\n${lines}\n`;
const see = (page, text) => page.getByText(text).first().waitFor();
const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const field = (page, label) => page.getByLabel(label, { exact: true }).first();

async function fill(page, values) {
  for (const [label, text] of Object.entries(values)) await field(page, label).fill(text);
}

/** What stands beside a field that is marked as wrong. */
async function errorOf(page, label) {
  const input = field(page, label).and(page.locator("[aria-invalid]"));
  return page.locator(`[id="${await input.getAttribute("aria-describedby")}"] .error`).innerText();
}

async function drop(page, name, bytes) {
  const dataTransfer = await page.evaluateHandle(
    (file) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(file.bytes)], file.name));
      return transfer;
    },
    { name, bytes: [...bytes] },
  );
  await page.dispatchEvent("#upload", "drop", { dataTransfer });
}

test("from signing in, uploading and scheduling to watching a log and interrupting", async (t) => {
  const { file, run, visit } = await start(t);
  run("tenant", "create", "acme");
  const page = await visit({ token: run("token", "create", "--tenant", "acme").token });

  await follow(page, "Upload a module");
  await drop(page, "notes.wasm", Buffer.from("plain text"));
  await see(page, "notes.wasm: this is not a Wasm binary");
  await drop(page, "probe.wasm", fs.readFileSync(file("probe.wasm")));
  await follow(page, "New job from it");

  await fill(page, { Name: "watch", "Cron expression": "0 30 2 1 1 ?", "Time zone": "asia/tokyo" });
  await see(page, "At 02:30, on the 1st of the month, in January (Asia/Tokyo)");
  await see(page, /31 Dec( \d+)? 12:30:00.*1 Jan \d+ 02:30:00 in Asia\/Tokyo/);
  await field(page, "It fires").selectOption("every");
  await fill(page, { Interval: "1h" });
  await page.getByText("Data and input").click();
  await fill(page, { "Data to start with": '{"do": "stop-when-asked"}' });
  await press(page, "Create job");

  await follow(page, "See the run");
  await page.getByLabel("Log", { exact: true }).getByText("ready").waitFor();
  await see(page, "1 of 2: waiting");
  await press(page, "Interrupt");
  await page.getByRole("heading", { name: "Run 1 interrupted" }).waitFor();
  await page.getByRole("row", { name: "count null 1" }).waitFor();

  await press(page, "Retry");
  await page.getByRole("row", { name: /^2 try 2 running/ }).waitFor();
  assert.equal(run("job", "show", "watch", "--tenant", "acme").triggers[0].spec.cron, undefined);
});

test("an open page follows a run to its end, and says when the server is gone", async (t) => {
  const { run, apply, server, visit } = await start(t);
  apply(probe("a", "data.do = 'sleep'") + probe("b", "data.do = 'panic'"));
  const page = await visit();
  await page.getByRole("link", { name: "2 jobs" }).focus();
  run("job", "fire", "b");
  await page.getByRole("link", { name: "1 failing" }).waitFor();
  assert.match(await page.locator(":focus").innerText(), /2\s+jobs/);

  run("standby");
  run("job", "fire", "b");
  await follow(page, "DEFAULT/b");
  await see(page, "The scheduler is in standby");
  await follow(page, "1");
  await see(page, "give_up");

  // It has logged nothing when its page is made.
  run("job", "fire", "a");
  await page.route("**/runs/3", async (route) => {
    const response = await route.fetch();
    await route.fulfill({
      response,
      body: (await response.text()).replace(/<li value.*<\/li>/, ""),
    });
  });
  run("start");
  await page.goto("/t/default/runs/3");
  await page.getByLabel("Log", { exact: true }).getByText("ready").waitFor();
  await page.unrouteAll({ behavior: "wait" });
  server.kill("SIGKILL");
  await see(page, "The server does not answer");
});

test("an error appears beside its field, and what was typed stays", async (t) => {
  const { run, apply, visit } = await start(t);
  apply(probe("taken", ""));
  const page = await visit();
  await page.goto("/t/default/new-job");
  const typed = {
    Name: "taken",
    Module: "prob",
    Description: MARKUP,
    "Cron expression": "0 61 * * *",
  };
  await fill(page, typed);
  await page.getByText("Limits and overlap").click();
  await fill(page, { Memory: "lots" });

  for (const [label, error, mended] of [
    ["Memory", /"lots" is not a size/, "64MiB"],
    ["Cron expression", /hour field cannot hold "61"/, "0 6 * * *"],
    ["Name", /exists already/, "new"],
    ["Module", /did you mean "probe"/, "probe"],
  ]) {
    await press(page, "Create job");
    assert.match(await errorOf(page, label), error);
    for (const [own, text] of Object.entries(typed))
      assert.equal(await field(page, own).inputValue(), text);
    await fill(page, { [label]: (typed[label] = mended) });
  }
  await press(page, "Create job");
  await see(page, "At 06:00, every day (UTC)");
  assert.equal(run("job", "show", "new").spec.limits.memory, "64MiB");
});

test("a form that was opened earlier undoes nothing that has happened since", async (t) => {
  const { run, apply, visit } = await start(t);
  apply(probe("a", `data.count = 0\nargs = [""]`));
  const page = await visit();
  await page.goto("/t/default/jobs/DEFAULT/a/edit");
  apply(probe("a", `data.count = 100\nargs = ["", "x"]\noverlap = "skip"`));
  await page.getByText("Data and input").click();
  await fill(page, { Description: "new", Arguments: "y" });
  await press(page, "Save");
  assert.match(await errorOf(page, "Arguments"), /would not keep/);
  await fill(page, { Arguments: "" });
  await press(page, "Save");
  const { spec, data } = run("job", "show", "a");
  assert.deepEqual(
    [spec.description, spec.overlap, spec.args, data.count],
    ["new", "skip", ["", "x"], 100],
  );
});

test("a pool is created, and a job waits for its worker and then runs there", async (t) => {
  const { run, apply, visit, work } = await start(t);
  apply(probe("a", ""));
  const page = await visit();
  await follow(page, "Pools");
  await follow(page, "New pool");
  await fill(page, { Name: "batch" });
  await press(page, "Create pool");
  const token = await page.getByLabel("Copy its token").inputValue();
  await page.goto("/t/default/jobs/DEFAULT/a/edit");
  await page.getByText("Workers and shards").click();
  await fill(page, { Pool: "batch", Shards: "all" });
  await press(page, "Save");
  run("job", "fire", "a");
  await follow(page, "Overview");
  await see(page, "Jobs wait for the pool batch");

  await follow(page, "See the pools");
  await work(token, "batch", "one");
  await page.getByRole("row", { name: /one ready/ }).waitFor();
  await page.goto("/t/default/runs/1");
  await page.getByRole("link", { name: "one", exact: true }).waitFor();
});

test("editing changes only what was typed", async (t) => {
  const { run, apply, visit } = await start(t);
  const job = `description = "two\\nlines"\nargs = ["", "a\\nb"]\ndurable = false\nenv.PEM = "a\\nb"
    data = { big = 9007199254740993, note = "old" }\ntrigger = [{ cron = "@yearly", priority = 9 }]`;
  apply(probe("a", job));
  const before = run("job", "show", "a");
  const page = await visit();

  await page.goto("/t/default/jobs/DEFAULT/a/edit");
  await see(page, "When that is applied again, it undoes");
  await page.getByText("Retries and alerts").click();
  await fill(page, { Attempts: "5" });
  await press(page, "Save");
  await page.locator("li").getByRole("link", { name: "Edit" }).click();
  await fill(page, { "Cron expression": "@monthly" });
  await press(page, "Save");

  await follow(page, "Edit data");
  await fill(page, {
    "Job data": (await field(page, "Job data").inputValue()).replace("old", "new"),
  });
  run("job", "fire", "a", "--wait");
  await press(page, "Save");
  await follow(page, "Fire with data");
  await fill(page, { Data: '{"do": "echo"}' });
  await press(page, "Fire");
  await see(page, '{"big":9007199254740993,"count":2,"do":"echo","note":"new"}');

  const { spec, source, triggers } = run("job", "show", "a");
  assert.deepEqual(
    [{ ...spec, retry: spec.retry.attempts }, source],
    [{ ...before.spec, retry: 5 }, before.source],
  );
  assert.deepEqual(
    triggers.map((it) => [it.key, it.spec.cron, it.spec.priority]),
    [["DEFAULT/a", "@monthly", 9]],
  );
  await press(page, "Pause");
  await see(page, "It was paused by operator");
  await press(page, "Delete");
  await see(page, "No jobs yet");
});

test("markup in names, data, results and errors is text on every page", async (t) => {
  const { run, apply, visit } = await start(t);
  const text = JSON.stringify(MARKUP);
  const data = `data = { do = "copy", ${text} = ${text} }`;
  apply(`${probe(MARKUP, `description = ${text}\n${data}\ntrigger = [{ every = "1h", calendar = ${text} }]`)}
    [[calendar]]\nname = ${text}\n[[channel]]\nname = ${text}\nwebhook_secret = "URL"`);
  run("job", "fire", MARKUP, "--wait");
  run("job", "fire", MARKUP, "--wait", "--data", "do=allocate", "--data", `mib=${MARKUP}`);
  run("token", "create", "--name", MARKUP);
  run("module", "upload", "counter.wasm", "--name", MARKUP);

  const page = await visit();
  const name = encodeURIComponent(MARKUP);
  const urls = [
    "",
    "/jobs",
    `/jobs/DEFAULT/${name}`,
    `/jobs/DEFAULT/${name}?at=${name}`,
    `/jobs/DEFAULT/${name}/edit`,
  ];
  urls.push(
    "/runs",
    "/runs/1",
    "/runs/3",
    "/modules",
    `/modules/${name}`,
    "/calendars",
    `/calendars/${name}`,
  );
  for (const url of [...urls, "/channels", "/tokens", "/audit", `/jobs/missing/${name}`]) {
    await page.goto(`/t/default${url}`);
    assert.match(await page.locator("main").innerText(), /<img src=x onerror/, url);
    assert.equal(await page.locator("main img").count(), 0, url);
  }
});

test("the operator hosts a tenant, whose viewer can only look", async (t) => {
  const { file, run, visit } = await start(t);
  const page = await visit();
  await follow(page, "Tenants");
  await follow(page, "New tenant");
  await fill(page, { Name: "acme" });
  await press(page, "Create tenant");
  await follow(page, "Settings");
  await fill(page, { Jobs: "7", "May e-mail": "@example.com" });
  await press(page, "Save");
  await follow(page, "acme");

  for (const [section, form, values, button, shown] of [
    ["Secrets", "New secret", { Name: "KEY", Value: "hush" }, "Save", "KEY"],
    [
      "Calendars",
      "New calendar",
      { Name: "office", "Each week": "sat, sun" },
      "Create calendar",
      "Every Saturday and Sunday",
    ],
    [
      "Alerts",
      "New channel",
      { Name: "ops", Addresses: "a@example.com" },
      "Create channel",
      "e-mail to a@example.com",
    ],
    ["Tokens", "New token", { Name: "viewer" }, "Create token", "Copy the new token"],
  ]) {
    await follow(page, section);
    await follow(page, form);
    if (values.Addresses) await field(page, "It sends to").selectOption("email");
    await fill(page, values);
    await press(page, button);
    await see(page, shown);
  }
  const viewer = await visit({
    token: await page.locator("#token").inputValue(),
    colorScheme: "dark",
  });

  run("deploy", "counter.wasm", "--name", "a", "--tenant", "acme");
  await page.goto("/t/acme/modules/a");
  await page.getByLabel("choose one").setInputFiles(file("probe.wasm"));
  await press(page, "Roll back to it");
  await page.getByRole("cell", { name: "3 newest" }).waitFor();
  await page.goto("/t/acme/calendars/office?month=2030-06");
  assert.equal(await page.locator("td.excluded").count(), 10);
  await follow(page, "Usage");
  await see(page, "1 of 7");

  await viewer.goto("/t/acme/jobs?q=A");
  await follow(viewer, "DEFAULT/a");
  await see(viewer, "It has no trigger");
  assert.deepEqual(await viewer.getByRole("button").allInnerTexts(), ["Light", "Sign out", "Ask"]);
  await press(viewer, "Light");
  await viewer.reload();
  assert.equal(await viewer.locator("html").getAttribute("data-theme"), "light");

  await follow(page, "Tokens");
  await press(page, "Revoke");
  await viewer.getByRole("button", { name: "Sign in" }).waitFor();
});
