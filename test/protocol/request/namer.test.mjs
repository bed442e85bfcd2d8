import t from 'tap';
import { RequestNamer } from '../../../protocol/request/namer.ts';

const namer = new RequestNamer({
  routes: ['/users/:name/repos', '/static/*', '/a.b/', '/users/*'],
  minErrorStatus: 400,
});

t.test('the API', async (t) => {
  const get = (path, status = 200) => ({ method: 'get', path, status });
  for (const [request, api, standing] of [
    [get('/orders/17/?x=1#y'), 'GET /orders/:id', 'guessed'],
    [get('/?secret'), 'GET /', 'guessed'],
    [get('https://shop.example?x=/1'), 'GET /', 'guessed'],
    [get('/v2/abcdefab-abcd-abcd-abcd-abcdefabcdef/DEADBEEFDEADBEEF'), 'GET /v2/:id/:id', 'guessed'],
    [get(`/${'x'.repeat(19)}1/${'x'.repeat(18)}1`, 503), `GET /:id/${'x'.repeat(18)}1`, 'guessed'],
    [get('/.env', 301), 'GET /.env', 'doubted'],
    [get('/users/ann/repos/', 404), 'GET /users/:name/repos', 'given'],
    [get('/users/ann/repos/1'), 'GET /users/*', 'given'],
    [get('/static/'), 'GET /static/*', 'given'],
    [get('/statics'), 'GET /statics', 'guessed'],
    [get('/a.b'), 'GET /a.b/', 'given'],
    [get('/axb'), 'GET /axb', 'guessed'],
    [get('shop.example:443'), '(other)', 'given'],
    [get('/\0'), '(other)', 'given'],
    [get('/x'.repeat(600)), '(other)', 'given'],
    [{ method: 'BREW', route: '/pots/{id}', path: '/pots/1' }, 'OTHER /pots/{id}', 'given'],
    [{ rpcService: 'shop.Cart', rpcMethod: 'Add', route: '/x' }, 'shop.Cart/Add', 'given'],
    [{ api: 'Invoice', path: '/x' }, 'Invoice', 'given'],
    [{ name: 'tick' }, 'tick', 'guessed'],
    [{}, '(other)', 'given'],
  ]) {
    const name = namer.name(request);
    t.same([name.api, name.standing], [api, standing], JSON.stringify(request).slice(0, 80));
  }
});

t.test('the error is the first that applies', async (t) => {
  for (const [request, error] of [
    [{ errorName: 'ECONNRESET', isAborted: true, status: 500 }, 'ECONNRESET'],
    [{ errorName: 'Error', status: 499 }, 'ABORTED'],
    [{ status: 0, grpcStatus: 14 }, 'ABORTED'],
    [{ errorName: '14', grpcStatus: 14, status: 503 }, 'UNAVAILABLE'],
    [{ grpcStatus: 'NotFound' }, 'NOT_FOUND'],
    [{ grpcStatus: 99 }, 'UNKNOWN'],
    [{ errorName: '_OTHER', grpcStatus: '0', status: 400 }, '400'],
    [{ errorName: 'no such user ann', status: 200 }, 'ERROR'],
    [{ errorName: 'http://up/x?token=1', status: 502 }, '502'],
    [{ isFailed: true }, 'ERROR'],
    [{ status: 399, grpcStatus: 'OK' }, 'NONE'],
  ])
    t.equal(namer.name(request).error, error, JSON.stringify(request));
  const lenient = new RequestNamer({ routes: [], minErrorStatus: 500 });
  t.equal(lenient.name({ status: 404, errorName: '404' }).error, 'NONE');
});
