exports.never = () => new Promise((resolve) => setTimeout(resolve, 1500));
exports.refuse = async () => {
  await null;
  throw new RangeError("refused");
};
