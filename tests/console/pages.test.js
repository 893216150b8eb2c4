// Every page, in both themes and on a phone. With SCREENSHOTS set to a folder, it saves each there.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const axe = require("axe-core");
const { start } = require("./rig.js");

const SCREENS = {
  light: { colorScheme: "light", viewport: { width: 1280, height: 800 } },
  dark: { colorScheme: "dark", viewport: { width: 1280, height: 800 } },
  phone: { colorScheme: "light", viewport: { width: 375, height: 700 }, isMobile: true },
};
const LISTS = [
  "",
  "jobs",
  "runs",
  "modules",
  "pools",
  "calendars",
  "channels",
  "secrets",
  "tokens",
  "usage",
  "audit",
];
const FORMS = [
  "new-job",
  "new-pool",
  "new-calendar",
  "new-channel",
  "new-secret",
  "new-token",
  "settings",
];

async function check(page, screen, url) {
  const response = await page.goto(url);
  assert.equal(response.status(), url.includes("missing") ? 404 : 200, url);
  if (process.env.SCREENSHOTS) {
    const name = `${screen}${url.replace("/t/default", "").replace(/\W+/g, "-")}.png`;
    await page.screenshot({ path: path.join(process.env.SCREENSHOTS, name), fullPage: true });
  }
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.equal(width, SCREENS[screen].viewport.width, `${url} scrolls sideways`);

  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    window.axe.run({ runOnly: ["wcag2a", "wcag2aa"] }),
  );
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
  assert.deepEqual(found, [], `${url} (${screen})`);
}

test("each page fits its screen, and has no fault of accessibility that axe can find", async (t) => {
  const { run, apply, visit, work } = await start(t);
  for (const secret of ["PAYMENTS_KEY", "SLACK_URL"]) run("secret", "set", secret);
  run("token", "create", "--name", "deploys");
  run("tenant", "create", "acme", "--description", "Acme Ltd");
  apply(fs.readFileSync(path.join(__dirname, "shop.toml")));
  run("module", "upload", "counter.wasm", "--name", "probe");
  const pool = run("pool", "create", "batch", "--shared");
  run("pool", "create", "billing-app", "--xxl-job", "--allow", "10.1.0.0/16");
  for (const name of ["batch-1", "batch-2"]) await work(pool.token, "batch", name);
  run("job", "pause", "shop/newsletter");
  run("channel", "test", "on-call");
  const [failed, logged] = ["billing/payment-sync", "shop/exchange-rates"].map(
    (job) => run("job", "fire", job, "--wait").id,
  );
  const live = run("run", "list", "--job", "etl/reindex")[0].id;

  const pages = [
    ...LISTS,
    ...FORMS,
    ...[failed, logged, live].map((id) => `runs/${id}`),
    ...["", "/edit", "/fire", "/data"].map((page) => `jobs/billing/payment-sync${page}`),
    "jobs/billing/invoices?at=2999-01-01",
    "triggers/billing/invoices/edit",
    "modules/probe",
    "calendars/office",
    "jobs/etl/missing",
  ].map((page) => `/t/default/${page}`.replace(/\/$/, ""));
  const empty = LISTS.map((list) => `/t/acme/${list}`.replace(/\/$/, ""));

  for (const [screen, settings] of Object.entries(SCREENS)) {
    const page = await visit(settings);
    for (const url of [...pages, ...(screen === "light" ? empty : []), "/tenants", "/sign-in"]) {
      await check(page, screen, url);
    }
    await page.close();
  }
});
