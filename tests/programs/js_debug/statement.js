const total = 1 + 2;
debugger; // @first
console.log(total); // @last
