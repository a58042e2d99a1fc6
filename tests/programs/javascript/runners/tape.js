const test = require('tape');
const { discount } = require('./shop.js');

test('shop', (group) => {
  group.test('small', (t) => {
    t.equal(discount(100, 10), 10);
    t.throws(() => JSON.parse('{'));
    t.end();
  });

  group.test('big', (t) => {
    const got = discount(300, 25);
    t.equal(got, 75); // @assert
    t.equal(got, 76);
    t.end();
  });

  group.test('later', { todo: true }, (t) => {
    t.fail('not yet');
    t.end();
  });
});

test('short', (t) => {
  const planned = 2;
  t.plan(planned);
  t.pass();
  t.end(); // @plan
});
