function fails(xs, n) {
  try {
    throw new Error("no"); // @fails
  } finally {
    xs[1] = n; // @stores
  }
}

function returns(n) {
  try {
    return n; // @returns
  } finally {
    n = n * 2; // @doubles
  }
}

function first(n) {
  try {
    return n + 5;
  } finally {
    n = 0;
  }
}

const next = (n) => n + 1;

function calls(n) {
  try {
    return n; // @calls
  } finally {
    n = next(n); // @result
  }
}

function relays(n, callee) {
  try {
    return n; // @relays
  } finally {
    n = callee(n); // @relayed
  }
}

function hides(n) {
  n += 1; // @hides
  {
    let n = 50;
    n += 1;
  }
  return n;
}

function pops(xs, n) {
  try {
    return n; // @pops
  } finally {
    n = xs.pop();
  }
}

function cleans(box) {
  try {
    return 7;
  } finally {
    box.open = false; // @closes
  }
}

function main(box, n) {
  n = cleans(box); // @main
  box.open = true;
  box.size = cleans(box); // @either
  return n;
}

try {
  fails([0, 0], 5);
} catch {}
returns(3);
calls(3);
hides(3);
pops([9], 3);
try {
  relays(3, process.argv[2] ? (n) => fails([], n) : first);
} catch {}
main({ open: true }, 0);
console.log("done");
