import { fail, order } from "./order";

test("orders", async () => {
  console.log(order());
  await fail();
});

test("resolves", async () => {
  const wanted = 2;
  await expect(Promise.resolve(1)).resolves.toBe(wanted); // @resolves
});
