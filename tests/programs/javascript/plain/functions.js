class Cart {
  total(discount) {
    return 100 - discount;
  }
}

const shelf = {
  total(count) {
    return count * 2;
  },
};

function outer() {
  const hidden = (word) => word.toUpperCase();
  return ["a", "b"].map(hidden);
}

function drain(left) {
  while (left > 0) {
    left -= 1;
  }
  return left;
}

function sum(numbers) {
  for (const number of numbers) {
    sum.seen = number;
  }
}

new Cart().total(15);
shelf.total(4);
outer();
drain(3);
drain(2);
sum([1, 2]);
sum([3, 4]);
