const [ending, passes] = process.argv.slice(2);
process.on("exit", () => {
  console.log("handler"); // @handler
});
for (let pass = 1; pass <= Number(passes); pass++) {
  process.exitCode = 0; // @pass
}
if (ending === "exit") process.exit(7);
if (ending.startsWith("SIG")) process.kill(process.pid, ending);
