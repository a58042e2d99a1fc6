// Debugs a Python program through an official TypeScript client, and prints what it saw as JSON.
// Usage: session.cjs v1|v2 stdio|http|sse SERVER PROGRAM, where SERVER is the executable or a URL.

const [flavour, way, server, program] = process.argv.slice(2);

function load() {
  if (flavour === "v2") {
    return { ...require("@modelcontextprotocol/client"), ...require("@modelcontextprotocol/client/stdio") };
  }
  const modules = ["client/index", "client/stdio", "client/sse", "client/streamableHttp", "types"];
  return Object.assign({}, ...modules.map((name) => require(`@modelcontextprotocol/sdk/${name}.js`)));
}

/** Subscribes in the client's own era. `updated` settles with the URI of the first update. */
async function subscribe(sdk, client, uri) {
  const method = flavour === "v2" ? "notifications/resources/updated" : sdk.ResourceUpdatedNotificationSchema;
  const updated = new Promise((resolve) => client.setNotificationHandler(method, ({ params }) => resolve(params.uri)));
  await (flavour === "v2" ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
  return { updated };
}

async function main() {
  const sdk = load();
  const transport = {
    stdio: () => new sdk.StdioClientTransport({ command: server, env: process.env }),
    http: () => new sdk.StreamableHTTPClientTransport(new URL(server)),
    sse: () => new sdk.SSEClientTransport(new URL(server)),
  }[way]();
  let revision;
  const remember = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (version) => {
    revision = version;
    remember?.(version);
  };
  const options = flavour === "v2" ? { versionNegotiation: { mode: "auto" } } : {};
  const client = new sdk.Client({ name: "tests", version: "0" }, options);
  await client.connect(transport);

  const call = async (name, args) => JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  const { tools } = await client.listTools();
  const stop = await call("debug_command", { command: `python ${program}`, breakpoints: [{ file: program, line: 3 }] });
  const { sessionId } = stop;
  const doubled = await call("evaluate_expression", { sessionId, expression: "total * 2" });
  const refusal = await client.callTool({ name: "evaluate_expression", arguments: { sessionId, expression: "nope" } });
  const uri = `debug://sessions/${sessionId}/output`;
  const { updated } = await subscribe(sdk, client, uri);
  const end = await call("continue_execution", { sessionId });
  const seen = {
    revision,
    listed: tools.some((tool) => tool.name === "debug_command"),
    line: stop.location.line,
    total: stop.locals.total,
    doubled: doubled.result,
    refused: refusal.isError,
    exitCode: end.exitCode,
    updated: (await updated) === uri,
    transcript: (await client.readResource({ uri })).contents[0].text,
  };
  await call("close_debug_session", { sessionId });
  await client.close();
  console.log(JSON.stringify(seen));
}

setTimeout(() => {
  throw new Error("the session did not finish");
}, 120_000).unref();
main();
