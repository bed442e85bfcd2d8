// The StatsD counter that one would write in an afternoon with dgram, http and prom-client.
import { createSocket } from 'node:dgram';
import { createServer } from 'node:http';
import { Counter, register } from 'prom-client';

const port = Number(process.argv[2]);
const counters = new Map();

function count(line) {
  const [sample, , tags] = line.split('|');
  const [name, value] = sample.split(':');
  const labels = {};
  for (const tag of tags?.slice(1).split(',') ?? []) {
    const colon = tag.indexOf(':');
    labels[tag.slice(0, colon)] = tag.slice(colon + 1);
  }
  let counter = counters.get(name);
  if (!counter) {
    counter = new Counter({ name: name.replace(/\W/g, '_'), help: 'A counter.', labelNames: Object.keys(labels) });
    counters.set(name, counter);
  }
  counter.inc(labels, Number(value));
}

function countLines(bytes) {
  for (const line of bytes.toString().split('\n')) if (line) count(line);
}

createSocket({ type: 'udp4', recvBufferSize: 8 << 20 }, countLines).bind(port, '127.0.0.1');
createServer(async (request, response) => {
  if (request.method === 'GET') return response.end(await register.metrics());
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    countLines(Buffer.concat(chunks));
    // The sender joins as a producer before it sends, and looks for this in the reply.
    response.end('{"generation":1}');
  });
}).listen(port, '127.0.0.1');
