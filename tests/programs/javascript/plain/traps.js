// Values whose every hook tells when it runs.
const ran = [];
const spy = (name, result) => () => (ran.push(name), result);
const withGetters = (object, label, getters) => {
  for (const [name, result] of Object.entries(getters)) Object.defineProperty(object, name, { get: spy(`${label}.${name}`, result) });
  return object;
};
const traps = (label) => new Proxy({}, { get: (_, trap) => (...values) => (ran.push(`${label}.${trap}`), Reflect[trap](...values)) });

class Hidden {
  #inner = withGetters({}, "inner", { length: 0, size: 0 });
  toString = spy("toString", "");
  toJSON = spy("toJSON", "");
  [Symbol.for("nodejs.util.inspect.custom")] = spy("inspect", "");
}

function look(pattern, bytes, error, traced, heir, listLike, hidden, fake) {
  let count = 1; // @look
  count += 1;
  return ran.length;
}

const traced = {};
const error = withGetters(new Error(), "error", { message: "", name: "" });
const fake = withGetters(Object.setPrototypeOf(new Error(), class DOMException {}.prototype), "fake", { message: "", name: "" });
Error.captureStackTrace(traced);
Error.prepareStackTrace = spy("prepareStackTrace", "");
ran.length = 0;
look.call(
  new Proxy({}, traps("this")),
  withGetters(/a/g, "pattern", { source: "b", flags: "" }),
  withGetters(new DataView(new ArrayBuffer(2)), "bytes", { byteLength: 2 }),
  error,
  traced,
  Object.create(new Proxy({}, traps("prototype"))),
  withGetters({}, "listLike", { splice() {}, length: 0, [Symbol.toStringTag]: "" }),
  new Hidden(),
  fake,
);
console.log(`ran: [${[...new Set(ran)]}]`);
