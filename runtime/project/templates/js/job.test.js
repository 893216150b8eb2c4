import assert from "node:assert/strict";
import { test } from "node:test";

import { TestHost } from "tickcell/testing";

import run from "./job.js";

test("each run adds one to the count", async () => {
  const host = new TestHost({ data: { count: 41 } });
  assert.equal(await host.run(run), 42);
  assert.deepEqual(host.data, { count: 42 });
});
