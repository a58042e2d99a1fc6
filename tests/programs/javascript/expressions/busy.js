const shop = require('./shop.js');

globalThis.checkout = shop.checkout;
let turns = 0;
console.log('turning');
while (shop.seen() < 2) turns += 1;
console.log('turned', turns > 0);
