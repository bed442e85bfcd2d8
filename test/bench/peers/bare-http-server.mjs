// The least that a node:http server can do with a request: it reads the body and answers. It tells its parent its
// port, and then answers each message with the number of requests that it has served.
import { createServer } from 'node:http';

const REPLY = '{"accepted":1,"rejected":0,"durable":false}\n';
let requests = 0;

const server = createServer((request, response) => {
  request.on('data', () => {});
  request.on('end', () => {
    requests++;
    response.writeHead(200, { 'Content-Type': 'application/json', 'Content-Length': REPLY.length }).end(REPLY);
  });
});
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('message', () => process.send(requests)).on('disconnect', () => process.exit());
