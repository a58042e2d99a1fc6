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

const next = (n) => n + 1;

function calls(n) {
  try {
    return n; // @calls
  } finally {
    n = next(n); // @result
  }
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
pops([9], 3);
main({ open: true }, 0);
console.log("done");
