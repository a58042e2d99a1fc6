const { label, twice } = require('./sizes.js');

require('tape')('twice', (t) => {
  for (const n of [1, 2, 13, 4, 5, 6]) t.equal(twice(n), n + n);
  t.comment(label());
  t.end();
});
