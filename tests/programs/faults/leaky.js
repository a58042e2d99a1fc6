const mark = () => "Zq" + "7Xw";

function connect(password) {
  const note = `ghp_${mark().repeat(8)}`;
  const account = { user: "ada", password };
  const padded = ".".repeat(70) + note + ".".repeat(2000);
  return [note, account, padded]; // @inside
}

connect(`${mark()}-pass`);
