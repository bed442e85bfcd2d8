// A node:http server that only answers. Given a daemon's URL, it counts its requests there. It tells its parent its port,
// and then answers each message with the number of requests that it has served.
import { createServer } from 'node:http';
import { createRequire } from 'node:module';

const [url] = process.argv.slice(2);
let requests = 0;
let producer;

const server = createServer((request, response) => {
  response.writeHead(++requests % 20 === 0 ? 503 : 200, { 'Content-Length': 2 }).end('ok');
});
if (url) {
  const { Producer, watchRequests } = createRequire(import.meta.url)('meterd/client');
  producer = new Producer({ urls: [url], labels: { service: 'shop' } });
  watchRequests(server, producer);
}
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
process.on('message', () => Promise.resolve(producer?.flush()).then(() => process.send(requests)));
process.on('disconnect', () => process.exit());
