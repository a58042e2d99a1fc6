const { never, refuse } = require("./cases.cjs");

test("passes", async () => {
  await expect(Promise.resolve(1)).resolves.toBe(1);
  await expect(refuse()).rejects.toThrow();
});

test("resolves", async () => {
  const wanted = 2;
  await expect(Promise.resolve(1)).resolves.toBe(wanted); // @resolves
});

test("rejects", async () => {
  for (const value of [7]) {
    await expect(Promise.resolve(value)).rejects.toThrow(); // @rejects
  }
});

test("timeout", async () => {
  let step = 1;
  await null;
  step = 2;
  await never(); // @timeout
}, 400);

test("done", (done) => {
  setTimeout(() => {
    const code = 5;
    done(new Error("boom")); // @done
  });
});

test("forgets done", (done) => {
  const calls = [done.length > 9];
  never();
}, 400); // @forgets

test.failing("is meant to fail", async () => {
  await expect(Promise.resolve(1)).resolves.toBe(2);
});
