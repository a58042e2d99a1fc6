import { checkout } from './shop.ts';

const [percent, weight] = process.argv.slice(2).map(Number);
const got = checkout(300, percent, weight);
process.exit(got === 305 - 3 * percent ? 0 : 1);
