// `watchRequests` on real servers of node:http, Express and Fastify, counting at a real daemon.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import express from 'express';
import fastify from 'fastify';
import t from 'tap';
import { Producer, watchRequests } from '../../protocol/client/index.ts';
import { startDaemon } from '../support/daemon.mjs';
import { until } from '../support/until.mjs';

const daemon = await startDaemon(t);
let services = 0;

/** Watches a server that listens. `meters()` gives what the daemon has counted for it, by `API ERROR`. */
function watch(t, server, options) {
  const service = `s${++services}`;
  const producer = new Producer({ urls: [daemon.http], labels: { service } });
  const stop = watchRequests(server, producer, options);
  t.teardown(() => (stop(), server.close().closeAllConnections(), producer.close()));
  let open = 0;
  const track = (_, response) => void (open++, response.on('close', () => open--));
  server.on('request', track);
  const send = (path, more) => request({ host: '127.0.0.1', port: server.address().port, path, ...more }).end();
  const get = async (path, more) => (await once((await once(send(path, more), 'response'))[0].resume(), 'end'), path);
  return {
    stop,
    get,
    async getAll(paths) {
      for (const path of paths) await get(path);
    },
    async abort(path, hasArrived) {
      const pending = send(path).on('error', () => {});
      await until(hasArrived);
      pending.destroy();
    },
    async meters() {
      await until(() => open === 0);
      await producer.flush();
      const [meters, untimed] = [{}, {}];
      for (const [key, value] of Object.entries(await daemon.series())) {
        const [, name, api, error] = /^(\w+)\{api="(.*?)"(?:,error="(.*?)")?,service="/.exec(key) ?? [];
        if (!key.endsWith(`service="${service}"}`)) continue;
        if (name === 'api_events_total') meters[`${api} ${error}`] = value;
        const step = { api_events_total: value, api_duration_seconds_count: -value }[name];
        if (step) untimed[api] = (untimed[api] ?? 0) + step;
      }
      t.notOk(Object.values(untimed).some(Boolean), 'each request has a duration');
      return meters;
    },
  };
}

async function listening(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return server;
}

const byQuery = (request, response) => response.writeHead(+(/status=(\d+)/.exec(request.url)?.[1] ?? 200)).end();

t.test('a bare server: patterns, guesses, scanners, errors and aborts', async (t) => {
  let hanging = 0;
  const server = await listening((request, response) => {
    if (request.url.includes('named')) response.err = Object.assign(new Error(), { code: 'ETIMEDOUT' });
    if (request.url.includes('half')) response.write('part');
    if (request.url.includes('hang')) hanging++;
    else byQuery(request, response);
  });
  const site = watch(t, server, { routes: ['/users/:name', '/files/*'] });
  await site.getAll(['/orders/1', '/orders/22/?a=b', '/orders/3?status=404', '/users/ann?status=403', '/files/a/b']);
  await site.getAll(['/wp-admin?status=404', '/.env?status=404', '/pay?status=500', '/pay?status=504&named']);
  await site.get('/orders/4', { method: 'POST', headers: { expect: '100-continue' } });
  await site.abort('/orders/5?hang', () => hanging === 1);
  await site.abort('/orders/6?hang&half', () => hanging === 2);
  await site.abort('/unknown?hang', () => hanging === 3);
  t.same(await site.meters(), {
    'GET /orders/:id NONE': 2,
    'GET /orders/:id 404': 1,
    'GET /orders/:id ABORTED': 2,
    'POST /orders/:id NONE': 1,
    'GET /users/:name 403': 1,
    'GET /files/* NONE': 1,
    'GET /pay 500': 1,
    'GET /pay ETIMEDOUT': 1,
    '(other) 404': 2,
    '(other) ABORTED': 1,
  });
});

t.test('it counts only its own server, and only until it is stopped', async (t) => {
  const [first, second] = [
    watch(t, await listening(byQuery), { minErrorStatus: 500 }),
    watch(t, await listening(byQuery)),
  ];
  await first.getAll(['/a', '/a?status=404']);
  await second.get('/b');
  first.stop();
  await first.get('/a');
  t.same([await first.meters(), await second.meters()], [{ 'GET /a NONE': 2 }, { 'GET /b NONE': 1 }]);
});

t.test('paths make 1,000 APIs at most', async (t) => {
  const site = watch(t, await listening(byQuery));
  await site.getAll(Array.from({ length: 1005 }, (_, index) => `/page-${index}`));
  const meters = await site.meters();
  t.same([Object.keys(meters).length, meters['(other) NONE']], [1001, 5]);
});

t.test('Express: routers under parameters, errors and aborts', async (t) => {
  let hanging = 0;
  const lines = express
    .Router({ mergeParams: true })
    .get('/:line', (request, response) => response.json(request.params));
  const orders = express
    .Router({ mergeParams: true })
    .use((request, response, next) => next())
    .get('/', (request, response) => response.end())
    .get('/broken', () => JSON.parse(''))
    .get('/late', async () => Promise.reject(Object.assign(new Error(), { status: 409 })))
    .get('/hang', () => hanging++)
    .use('/:order/lines', lines);
  const admin = express().get('/users/:name', (request, response) => response.end());
  const app = express()
    .set('env', 'test')
    .use('/shops/:shop/orders', express.Router().get('/never', t.fail), orders)
    .use('/Admin', admin)
    .use('/v:version', admin)
    .get('/hello/:name', (request, response) => response.send(request.params.name));
  const server = await listening((request, response) => app(request, response));
  const site = watch(t, server);
  await site.getAll([
    '/shops/acme/orders',
    '/shops/caf%C3%A9/orders/',
    '/shops/shops/orders',
    '/hello/ann',
    '/nothing',
  ]);
  await site.getAll(['/shops/acme/orders/broken', '/shops/b/orders/late', '/shops/b/orders/a/b/c/d']);
  await site.getAll(['/shops/x/orders/y/lines/z', '/shops/1/orders/1/lines/1', '/Admin/users/bo', '/aDMIN/users/cy']);
  await site.get('/v2/users/7');
  await site.abort('/shops/acme/orders/hang', () => hanging);
  const reply = await fetch(`http://127.0.0.1:${server.address().port}/shops/a/orders/b/lines/c`);
  t.same(await reply.json(), { shop: 'a', order: 'b', line: 'c' }, 'handlers get their parameters');
  t.same(await site.meters(), {
    'GET /shops/:shop/orders NONE': 3,
    'GET /shops/:shop/orders/broken 500': 1,
    'GET /shops/:shop/orders/late 409': 1,
    'GET /shops/:shop/orders/hang ABORTED': 1,
    'GET /shops/:shop/orders/:order/lines/:line NONE': 3,
    'GET /hello/:name NONE': 1,
    'GET /Admin/users/:name NONE': 2,
    'GET /v2/users/:id NONE': 1,
    '(other) 404': 2,
  });
});

t.test('Express is found also after many requests that went elsewhere', async (t) => {
  const app = express().get('/hello/:name', (request, response) => response.end());
  const site = watch(
    t,
    await listening((request, response) => (request.url === '/a' ? byQuery : app)(request, response)),
  );
  await site.getAll([...Array(120).fill('/a'), '/hello/1', '/hello/ann']);
  t.same(await site.meters(), { 'GET /a NONE': 120, 'GET /hello/:id NONE': 1, 'GET /hello/:name NONE': 1 });
});

t.test('Fastify: prefixes, errors, aborts, and requests that never reach their handler', async (t) => {
  let hanging = 0;
  const app = fastify();
  const routes = async (shop) => {
    shop.get('/orders/:order', async () => 'ok');
    shop.get('/broken', async () => JSON.parse(''));
    shop.get('/hang', () => void hanging++);
    shop.get('/secret/:name', { onRequest: async (_, reply) => reply.code(401).send() }, async () => 'ok');
    shop.get('/search', { schema: { querystring: { type: 'object', required: ['q'] } } }, async () => 'ok');
  };
  await app.register(routes, { prefix: '/shops/:shop' }).listen({ host: '127.0.0.1', port: 0 });
  const site = watch(t, app.server);
  await site.getAll([
    '/shops/a/orders/b',
    '/shops/c/broken',
    '/shops/d/secret/e',
    '/shops/f/search',
    '/shops/g/search?q',
  ]);
  await site.getAll(['/nothing', '/shops/f/se%61rch']);
  await site.abort('/shops/h/hang', () => hanging);

  // As Fastify does for each further address of `localhost`.
  const twin = createServer(app.server.listeners('request')[0]).listen(app.server.address().port, '127.0.0.2');
  await once(twin, 'listening');
  await site.get('/shops/i/orders/j', { host: '127.0.0.2', agent: false });
  await once(twin.close(), 'close');
  t.same(await site.meters(), {
    'GET /shops/:shop/orders/:order NONE': 2,
    'GET /shops/:shop/broken 500': 1,
    'GET /shops/:shop/secret/:name 401': 1,
    'GET /shops/:shop/search 400': 1,
    'GET /shops/:shop/search NONE': 1,
    'GET /shops/:shop/hang ABORTED': 1,
    '(other) 404': 1,
    '(other) 400': 1,
  });
});

t.test('a download that is cut off is aborted, and only an Error in `err` is an error', async (t) => {
  let hasEnded = false;
  const server = await listening((request, response) => {
    response.err = () => 'a helper of the service';
    if (request.url !== '/big') return byQuery(request, response);
    response.end(Buffer.alloc(64 * 2 ** 20));
    hasEnded = true;
  });
  const site = watch(t, server, { routes: ['/big'] });
  await site.getAll(['/a', '/a?status=502']);
  const socket = connect(server.address().port, '127.0.0.1');
  socket.write('GET /big HTTP/1.1\r\nHost: a\r\n\r\n');
  await until(() => hasEnded);
  socket.destroy();
  t.same(await site.meters(), { 'GET /a NONE': 1, 'GET /a 502': 1, 'GET /big ABORTED': 1 });
});

t.test('a client that leaves with all the announced bytes, before the end, has not aborted', async (t) => {
  const server = await listening((request, response) => {
    if (request.url === '/first') return response.end('some bytes');
    if (request.url === '/set') response.setHeader('Content-Length', 3);
    else response.writeHead(200, { 'content-length': request.url === '/short' ? 4 : 3 });
    response.write('abc');
  });
  const site = watch(t, server);
  for (const path of ['/set', '/head', '/short']) {
    const socket = connect(server.address().port, '127.0.0.1');
    let received = '';
    socket.on('data', (bytes) => (received += bytes));
    for (const [each, end] of [
      ['/first', 'bytes'],
      [path, 'abc'],
    ]) {
      socket.write(`GET ${each} HTTP/1.1\r\nHost: a\r\n\r\n`);
      await until(() => received.endsWith(end));
    }
    socket.end();
  }
  t.same(await site.meters(), {
    'GET /first NONE': 3,
    'GET /set NONE': 1,
    'GET /head NONE': 1,
    'GET /short ABORTED': 1,
  });
});

t.test('the bytes of an earlier response do not make a pipelined one whole', async (t) => {
  let first;
  const server = await listening((request, response) => {
    if (request.url === '/first') return (first = response);
    response.writeHead(200, { 'content-length': 100 }).write('abc');
    first.end('x'.repeat(500));
  });
  const site = watch(t, server);
  const socket = connect(server.address().port, '127.0.0.1');
  let received = '';
  socket.on('data', (bytes) => (received += bytes));
  socket.write(['/first', '/short'].map((path) => `GET ${path} HTTP/1.1\r\nHost: a\r\n\r\n`).join(''));
  await until(() => received.endsWith('abc'));
  socket.end();
  t.same(await site.meters(), { 'GET /first NONE': 1, 'GET /short ABORTED': 1 });
});

t.test("Express: versions and names in a router's path stay, and ids do not", async (t) => {
  const router = express.Router().get('/a', (request, response) => response.end());
  const fixed = ['/api/1.0', '/api/2.0', '/api/3', '/oauth2-authorization'];
  const site = watch(
    t,
    await listening(
      express()
        .use(fixed, router)
        .use(/^\/shop\/[\w-]+/, router),
    ),
  );
  const ids = ['17', '4711', 'deadbeef-dead-4eef-aead-beefdeadbeef', 'Zx81kqPwmNbvcxzLkjhg'].map((id) => `/shop/${id}`);
  await site.getAll([...fixed, ...ids].map((path) => `${path}/a`));
  t.same(await site.meters(), {
    ...Object.fromEntries(fixed.map((path) => [`GET ${path}/a NONE`, 1])),
    'GET /shop/:id/a NONE': 4,
  });
});

t.test('Fastify: a request that a hook turns away has the API of its route, however it is spelled', async (t) => {
  const app = fastify({ routerOptions: { caseSensitive: false } });
  app.addHook('onRequest', async ({ query }, reply) => ('deny' in query ? reply.code(401).send() : undefined));
  const paths = { '/dir/': '/dir/', '/n/:id(^\\d+$)': '/n/1', '/opt/:x?': '/opt/a', '/Users/:id': '/uSERS/b' };
  for (const route of [...Object.keys(paths), '/never']) app.get(route, async () => 'ok');
  await app.listen({ host: '127.0.0.1', port: 0 });
  const site = watch(t, app.server);
  await site.getAll(Object.values(paths).flatMap((path) => [path, `${path}?deny`]));
  await site.getAll(['/never?deny', '/NEVER?deny', '/nEver?deny', '/users/?deny']);
  const apis = Object.keys(paths).map((route) => `GET ${route.replace('\\', '\\\\')}`);
  t.same(await site.meters(), {
    ...Object.fromEntries(
      apis.flatMap((api) => [
        [`${api} NONE`, 1],
        [`${api} 401`, 1],
      ]),
    ),
    'GET /never 401': 3,
    '(other) 401': 1,
  });
});

t.test('two watched servers with one handler and port count a request once', async (t) => {
  const server = await listening(byQuery);
  const second = createServer(byQuery).listen(server.address().port, '127.0.0.2');
  await once(second, 'listening');
  const sites = [watch(t, server), watch(t, second)];
  await sites[0].get('/a');
  t.same([await sites[0].meters(), await sites[1].meters()], [{ 'GET /a NONE': 1 }, {}]);
});

t.test('Express: a request that inherits from another has parameters of its own', async (t) => {
  const app = express().get('/a/:name', (request, response) => {
    const copy = Object.assign(Object.create(request), { params: { name: 'copy' } });
    t.same([request.params.name, copy.params.name], ['ann', 'copy']);
    response.end();
  });
  const site = watch(t, await listening(app));
  await site.get('/a/ann');
  t.same(await site.meters(), { 'GET /a/:name NONE': 1 });
});

t.test('Fastify: an error handler answers as it does unwatched, with or without another tracer', async (t) => {
  const app = fastify();
  app.setErrorHandler((error, { query }, reply) => {
    if (query.way === 'redirect') return reply.redirect('/login');
    if (query.way === 'throw') throw error;
    return (query.way === 'code' ? reply.code(418) : reply).send('sorry');
  });
  app.get('/sync', () => JSON.parse('')).get('/async', async () => JSON.parse(''));
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const paths = ['/sync', '/async'].flatMap((path) =>
    ['send', 'redirect', 'code', 'throw'].map((way) => `${path}?way=${way}`),
  );
  const statuses = () =>
    Promise.all(paths.map(async (path) => (await fetch(url + path, { redirect: 'manual' })).status));
  const traced = async () => {
    const errors = [];
    const note = ({ error }) => errors.push(error.name);
    subscribe('tracing:fastify.request.handler:error', note);
    const result = await statuses();
    unsubscribe('tracing:fastify.request.handler:error', note);
    return [result, errors];
  };
  const unwatched = [await statuses(), await traced()];
  t.same(unwatched[0], [200, 302, 418, 500, 200, 302, 418, 500]);
  watch(t, app.server);
  watch(t, app.server);
  t.same([await statuses(), await traced()], unwatched);
});

t.test('wrong arguments are named', async (t) => {
  const [server, producer] = [createServer(), new Producer()];
  const cases = [
    [[express(), producer], /app\.listen\(\)/],
    [[server], /must be a Producer/],
    [[server, producer, { route: [] }], /no option "route"/],
    [[server, producer, { routes: '/a' }], /must be a list/],
    [[server, producer, { routes: ['orders/:id'] }], /orders\/:id does not/],
    [[server, producer, { minErrorStatus: '500' }], /minErrorStatus/],
  ];
  for (const [args, message] of cases) t.throws(() => watchRequests(...args), { code: 'usage', message });
});
