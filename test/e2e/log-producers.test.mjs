// The built-in formats, on what the real programs write.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import pinoHttp from 'pino-http';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { freePort } from '../support/ports.mjs';
import { findProgram, needs } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

const syslogPort = await freePort();
const FORMATS = 'formats:\n  nginx-json: {parser: json, path: request, status: status}\n';
const daemon = await startDaemon(
  t,
  [`--logs.listen=combined=127.0.0.1:${syslogPort}`, '--logs.config=logs.yml', '--events.durations'],
  { files: { 'logs.yml': FORMATS } },
);

const post = async (format, service, log) =>
  (await daemon.post(log, { path: `/v1/events?format=${format}&label=service=${service}` })).body;

/** The meters of one service, as `{ 'API ERROR': count }`. */
async function metersOf(service) {
  const pattern = new RegExp(`^api_events_total\\{api="(.*)",error="(.*)",service="${service}"\\}$`);
  const samples = Object.entries(await daemon.series()).filter(([name]) => pattern.test(name));
  return Object.fromEntries(samples.map(([name, count]) => [name.replace(pattern, '$1 $2'), count]));
}

function run(t, program, args, folder) {
  const child = spawn(findProgram(program), args, { cwd: folder, stdio: 'ignore' });
  const closed = once(child, 'close');
  t.teardown(() => child.kill() && closed);
}

/** Sends bytes as they are, and returns the reply, which is empty if nobody listens. */
function exchange(port, request) {
  return new Promise((resolve) => {
    let reply = '';
    const socket = connect(port, '127.0.0.1').on('error', () => {});
    socket.on('data', (chunk) => (reply += chunk)).on('close', () => resolve(reply));
    socket.write(request, 'latin1');
  });
}

const ask = (port, path) => exchange(port, `GET ${path} HTTP/1.0\r\nHost: shop\r\nUser-Agent: Tab 9" caf\xe9\r\n\r\n`);

/** Waits for a log to have `count` lines that match. */
async function logWith(path, count, pattern = /\n/g) {
  await until(
    () => existsSync(path) && readFileSync(path, 'latin1').match(pattern)?.length >= count,
    `${count} lines in ${path}`,
  );
  return readFileSync(path);
}

t.test('nginx, by syslog, by file, and as JSON without escape=json', needs('nginx'), async (t) => {
  const port = await freePort();
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path tmp;`);
  const folder = scratch({
    'nginx.conf': `daemon off; master_process off; pid nginx.pid; events {}
      http {
        ${temporaries.join(' ')}
        log_format json '{"request":"$request","status":$status,"agent":"$http_user_agent","took":$upstream_response_time}';
        access_log syslog:server=127.0.0.1:${syslogPort},tag=shop combined;
        access_log access.log combined;
        access_log json.log json;
        server {
          listen 127.0.0.1:${port};
          location /orders { return 200; }
          location /pay { return 503; }
          location / { return 404; }
        }
      }`,
  });
  run(t, 'nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'error.log'], folder);
  await until(() => ask(port, '/orders/17?token="x"'), 'nginx');
  for (const path of ['/orders/18/', '/pay', '/.env']) await ask(port, path);
  await exchange(port, '\x16\x03\x01\x02\0\r\n\r\n');
  const wanted = { 'GET /orders/:id NONE': 2, 'GET /pay 503': 1, '(other) 404': 1, '(other) 400': 1 };
  await daemon.afterLines(5);
  t.same(await metersOf('shop'), wanted);
  await post('combined', 'file', await logWith(join(folder, 'access.log'), 5));
  t.same(await metersOf('file'), wanted);
  const json = await logWith(join(folder, 'json.log'), 5);
  t.match(json.toString(), String.raw`\x22`);
  await post('nginx-json', 'json', json);
  t.same(await metersOf('json'), wanted);
});

/** A service behind a proxy. It fails at `/pay`. */
async function startBackend(t) {
  const server = createServer(({ url }, response) => response.writeHead(url === '/pay' ? 503 : 200).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** Asks a proxy for three paths, and checks what its log gives. `/down` must lead to a port where nobody listens. */
async function checkProxy(t, port, path, format, service) {
  await until(async () => / 200 /.test(await ask(port, '/ready')), 'the proxy');
  for (const target of ['/orders/17?a="b"', '/pay', '/down']) await ask(port, target);
  await post(format, service, await logWith(path, 1, format === 'caddy' ? /log\.access.*\/down/g : /\/down/g));
  t.has(await metersOf(service), { 'GET /orders/:id NONE': 1, 'GET /pay 503': 1, 'GET /down 502': 1 });
  const seconds = (await daemon.series())[`api_duration_seconds_sum{api="GET /pay",service="${service}"}`];
  t.ok(seconds >= 0 && seconds < 60, 'the duration is in seconds');
}

for (const form of ['common', 'json']) {
  t.test(`Traefik's ${form} log`, needs('traefik'), async (t) => {
    const [port, backend, nobody] = [await freePort(), await startBackend(t), await freePort()];
    const to = (address) => ({ loadBalancer: { servers: [{ url: `http://${address}` }] } });
    const http = {
      routers: {
        all: { rule: 'PathPrefix(`/`)', service: 'up', priority: 1 },
        down: { rule: 'Path(`/down`)', service: 'down' },
      },
      services: { up: to(backend), down: to(`127.0.0.1:${nobody}`) },
    };
    const folder = scratch({ 'routes.yml': JSON.stringify({ http }) });
    const flags = [
      '--global.checknewversion=false',
      '--global.sendanonymoususage=false',
      '--providers.file.filename=routes.yml',
    ];
    flags.push(
      `--entrypoints.web.address=127.0.0.1:${port}`,
      '--accesslog.filepath=access.log',
      `--accesslog.format=${form}`,
    );
    run(t, 'traefik', flags, folder);
    await checkProxy(t, port, join(folder, 'access.log'), 'traefik', `traefik-${form}`);
  });
}

t.test("Caddy's log, with its errors in the same file", needs('caddy'), async (t) => {
  const [port, backend, nobody] = [await freePort(), await startBackend(t), await freePort()];
  const folder = scratch({
    Caddyfile: `{
      admin off
      persist_config off
      storage file_system data
      log {
        output file all.log
      }
    }
    http://:${port} {
      bind 127.0.0.1
      log
      reverse_proxy /down 127.0.0.1:${nobody}
      reverse_proxy ${backend}
    }`,
  });
  run(t, 'caddy', ['run'], folder);
  await checkProxy(t, port, join(folder, 'all.log'), 'caddy', 'caddy');
});

t.test('pino-http', async (t) => {
  const lines = [];
  const logger = pinoHttp({}, { write: (line) => lines.push(line) });
  const server = createServer((request, response) => {
    logger(request, response);
    request.log.error({ err: new RangeError('logged on the way') }, 'retrying');
    if (request.url === '/orders/3') return;
    if (request.url === '/orders/2') response.err = new TypeError('x is undefined');
    response.writeHead({ '/orders/2': 500, '/pay': 503 }[request.url] ?? 200).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const { port } = server.address();
  for (const path of ['/orders/1?a=b', '/orders/2', '/pay']) await ask(port, path);
  const abandoned = get(`http://127.0.0.1:${port}/orders/3`).on('error', () => {});
  await once(server, 'request');
  abandoned.destroy();
  await until(() => lines.length === 8, 'the lines');
  t.has(await post('pino', 'node', lines.join('')), { accepted: 4, skipped: 4 });
  t.same(await metersOf('node'), {
    'GET /orders/:id NONE': 1,
    'GET /orders/:id TypeError': 1,
    'GET /orders/:id ABORTED': 1,
    'GET /pay 503': 1,
  });
});
