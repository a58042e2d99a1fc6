import { fail, order } from "./order";

console.log(order());
fail();
