function prepare(size) {
  if (size < 0) throw new RangeError('negative size'); // @raise
}

describe('fine', () => it('loads', () => prepare(1)));

describe('hooked', () => {
  (globalThis.before ?? globalThis.beforeAll)(() => prepare(-1));
  it('never runs', () => {});
});
