import assert from "node:assert/strict";
import { test } from "node:test";

import { toFailure } from "../src/failure.js";
import { JobError, parseJson, stringifyJson } from "../src/index.js";
import { TestHost } from "../src/testing.js";

test("JSON keeps large integers, large floats and digits in text apart", () => {
  const value = {
    big: [2n ** 53n + 1n, -(2n ** 63n)],
    safe: 2 ** 53 - 1,
    float: 1e20,
    '1"': "9007199254740993\\",
  };
  assert.deepEqual(parseJson(stringifyJson(value)), value);
  assert.throws(() => parseJson("[09007199254740993]"), SyntaxError);
});

test("a value that JSON would lose fails the run and names its key", async () => {
  for (const value of [NaN, [Infinity], new Map(), { later: Promise.resolve() }, () => {}]) {
    const run = new TestHost().run((job) => void Object.assign(job.data, { odd: value }));
    await assert.rejects(run, /"odd"/);
  }
});

test("a change at any depth is stored, and null removes a key", async () => {
  const host = new TestHost({ data: { list: [1], gone: 1 } });
  await host.run(
    (/** @type {import("../src/index.js").Job<{ list: number[], gone: null }>} */ { data }) => {
      data.list.push(2);
      data.gone = null;
    },
  );
  assert.deepEqual(host.data, { list: [1, 2] });
});

test("a run that fails keeps only its checkpoint", async () => {
  const host = new TestHost();
  const run = host.run((job) => {
    Object.assign(job.data, { kept: 1 });
    job.checkpoint();
    Object.assign(job.data, { lost: 1 });
    throw new Error("no");
  });
  await assert.rejects(run, /no/);
  assert.deepEqual(host.data, { kept: 1 });
});

test("a test host answers requests, records calls, and puts the globals back", async () => {
  const before = [console, fetch, process.env];
  const host = new TestHost({ env: { KEY: "k" }, fetch: (request) => new Response(request.url) });
  const result = await host.run(async (job) => {
    console.warn("%s is", job.secret("KEY"), { id: 1n });
    job.scheduler.fire("other", { id: 1 });
    return (await fetch("https://example.com/")).text();
  });
  assert.equal(result, "https://example.com/");
  assert.deepEqual(host.log, [{ level: "warn", message: "k is { id: 1 }" }]);
  assert.deepEqual(host.requested, [{ job: "other", data: { id: 1 } }]);
  assert.deepEqual([console, fetch, process.env], before);
});

test("anything that is thrown has a message", () => {
  const loop = new Error("loop");
  loop.cause = loop;
  /** @param {unknown} thrown */
  const message = (thrown) => toFailure(thrown, { files: [], lines: [] }).message;
  assert.deepEqual([undefined, "text", { code: 1 }].map(message), [
    "undefined",
    "text",
    "{ code: 1 }",
  ]);
  assert.match(message(loop), /^loop: loop/);
});

test("a malformed instruction is refused", () => {
  assert.throws(() => new JobError("x", { instruction: { retryAfterMs: -1 } }), TypeError);
});
