const http = require("node:http");

let served = 0;
const server = http.createServer((request, response) => {
  const path = request.url;
  served += 1;
  response.end(`${path} ${served}`); // @respond
  if (path === "/late") require("./late.js");
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
