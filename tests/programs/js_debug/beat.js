let beat = 0;
setInterval(() => {
  require("node:fs").writeFileSync(process.argv[2], String(beat++)); // @beat
}, 20);
