// Runs hot.js with a breakpoint on the given line, set through Node's inspector and nothing else.
const inspector = require("node:inspector");

const session = new inspector.Session();
session.connect();
session.post("Debugger.enable");
session.post("Debugger.setBreakpointByUrl", { urlRegex: "hot\\.js$", lineNumber: process.argv.pop() - 1 });
require("./hot.js");
