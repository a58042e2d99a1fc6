const assert = require("node:assert");
const { never, refuse } = require("./cases.cjs");

it("passes", async () => {
  await assert.doesNotReject(Promise.resolve(1));
  await assert.rejects(refuse());
});

it("resolves", async () => {
  const wanted = 2;
  await assert.doesNotReject(refuse(wanted)); // @resolves
});

it("rejects", async () => {
  for (const value of [7]) {
    await assert.rejects(Promise.resolve(value)); // @rejects
  }
});

it("timeout", async () => {
  let step = 1;
  await null;
  step = 2;
  await never(); // @timeout
}).timeout(400);

it("done", (done) => {
  setTimeout(() => {
    const code = 5;
    done(new Error("boom")); // @done
  });
});

it("forgets done", (done) => {
  const calls = [done.length > 9];
  never();
}).timeout(400); // @forgets
