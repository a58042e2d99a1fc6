const options = { entry: "./main.js", mode: "development", target: "node" };
const builds = ["eval-source-map", "eval"].map((devtool) => ({ ...options, devtool, output: { filename: `${devtool}.js` } }));
require("webpack")(builds, (error, stats) => (process.exitCode = error || stats.hasErrors() ? 1 : 0));
