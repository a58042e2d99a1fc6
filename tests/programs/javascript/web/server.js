// Serves with the framework that it is given, and asks itself for each path that follows.
const http = require("node:http");
const [name, ...paths] = process.argv.slice(2);

function price(order) {
  return order.item.price; // @sync
}

async function stock(sku) {
  await null;
  throw new RangeError(`no ${sku}`); // @async
}

function missing() {
  throw Object.assign(new Error("no such order"), { status: 404, statusCode: 404 });
}

const answers = { "/ok": () => "fine", "/missing": missing, "/sync": () => price({ id: 3 }), "/async": () => stock("a1") };

function express() {
  const app = require(name)();
  app.get("/next", (request, response, next) => {
    const reason = "down";
    setTimeout(() => next(new Error(reason))); // @next
  });
  app.get("/caught", async (request, response, next) => {
    try {
      await stock("b2");
    } catch (error) {
      next(error);
    }
  });
  app.get("/forgiven", () => price({ id: 4 }));
  app.get("/async", answers["/async"]);
  app.use((request, response) => response.send(answers[request.path]()));
  app.use((error, request, response, next) => {
    if (request.path === "/forgiven") response.status(400).end();
    else if (request.path === "/caught") response.status(503).end();
    else next(error);
  });
  return app;
}

async function fastify() {
  const app = require(name)();
  for (const [path, answer] of Object.entries(answers)) app.get(path, answer);
  await app.ready();
  return app.routing;
}

function koa() {
  const app = new (require(name))();
  return app.use(async (context) => (context.body = await answers[context.path]())).callback();
}

async function main() {
  const server = http.createServer(await ({ fastify, koa }[name] ?? express)());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  if (paths.length === 0) return console.log(port);
  for (const path of paths) {
    const response = await new Promise((resolve) => http.get({ host: "127.0.0.1", port, path, agent: false }, resolve));
    console.log(path, response.resume().statusCode);
  }
  server.close();
}

main();
