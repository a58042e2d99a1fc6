// Joins the mirror as VS Code's own test client, inspects the stop, and prints what it saw as JSON.
// Usage: ide.cjs PORT TOKEN

const { DebugClient } = require("@vscode/debugadapter-testsupport");

async function main(port, mirrorToken) {
  const ide = new DebugClient("", "", "python");
  ide.defaultTimeout = 120_000;
  await ide.start(Number(port));
  const [{ body: stop }] = await Promise.all([
    ide.waitForEvent("stopped"),
    ide.configurationSequence(),
    ide.initializeRequest().then(() => ide.attachRequest({ mirrorToken })),
  ]);
  const { threadId } = stop;
  const { threads } = (await ide.threadsRequest()).body;
  const [frame] = (await ide.stackTraceRequest({ threadId })).body.stackFrames;
  const [scope] = (await ide.scopesRequest({ frameId: frame.id })).body.scopes;
  const children = async ({ variablesReference }) =>
    (await ide.variablesRequest({ variablesReference })).body.variables;
  const values = (variables) => Object.fromEntries(variables.map(({ name, value }) => [name, value]));
  const locals = await children(scope);
  const seen = {
    reason: stop.reason,
    threadListed: threads.some(({ id }) => id === threadId),
    frame: { name: frame.name, path: frame.source.path, line: frame.line },
    locals: values(locals),
    prices: values(await children(locals.find(({ name }) => name === "prices"))),
    sum: (await ide.evaluateRequest({ expression: "sum(prices)", frameId: frame.id, context: "hover" })).body.result,
    step: await ide.nextRequest({ threadId }).catch((refusal) => refusal.message),
  };
  await ide.stop();
  console.log(JSON.stringify(seen));
}

main(...process.argv.slice(2));
