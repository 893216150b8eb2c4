import assert from "node:assert/strict";
import { test } from "node:test";

import { TestHost } from "tickcell/testing";

import run from "./job.js";

test("an item that has run low is warned of once", async () => {
  const host = new TestHost({ data: { stock: "bolts: 3\nnuts: 40", minimum: 10 } });
  assert.deepEqual(await host.run(run), ["bolts"]);
  await host.run(run);
  assert.deepEqual(host.log, [{ level: "warn", message: "bolts has run low" }]);
});

test("a malformed list is not tried again", async () => {
  const host = new TestHost({ data: { stock: "bolts: [", minimum: 10 } });
  await assert.rejects(host.run(run), { instruction: "no-retry" });
});
