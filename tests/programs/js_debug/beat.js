const waiting = [];
setInterval(() => {
  waiting.pop()?.end("beating"); // @beat
}, 20);
const server = require("node:http").createServer((request, response) => waiting.push(response));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
