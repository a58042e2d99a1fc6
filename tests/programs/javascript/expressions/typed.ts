import { net as afterTax } from './prices';

const paid: number = afterTax(100, 0.2);
console.log(paid); // @paid
