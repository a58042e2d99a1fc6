import { first } from "./lib.js";

console.log(first([{ price: 3 }])); // @main
first([]);
