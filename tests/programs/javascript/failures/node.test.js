const assert = require("node:assert");
const { test } = require("node:test");
const { never, refuse } = require("./cases.cjs");

test("passes", async () => {
  await assert.doesNotReject(Promise.resolve(1));
  await assert.rejects(refuse());
});

test("resolves", async () => {
  const wanted = 2;
  await assert.doesNotReject(refuse(wanted)); // @resolves
});

test("rejects", async () => {
  for (const value of [7]) {
    await assert.rejects(Promise.resolve(value)); // @rejects
  }
});

test("timeout", { timeout: 400 }, async () => {
  let step = 1;
  await null;
  step = 2;
  await never(); // @timeout
});

test("done", (_, done) => {
  setTimeout(() => {
    const code = 5;
    done(new Error("boom")); // @done
  });
});

test("forgets done", { timeout: 400 }, (_, done) => {
  const calls = [done.length > 9];
  never();
}); // @forgets
