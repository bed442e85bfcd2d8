import { once } from 'node:events';
import { createServer } from 'node:https';
import t from 'tap';
import { NodeDriver } from '../../../protocol/client/http/node-driver.ts';
import { UndiciDriver } from '../../../protocol/client/http/undici-driver.ts';
import { needs } from '../../support/programs.mjs';
import { makeCertificates } from '../../support/tls.mjs';

/** Resolves with the events of one request, in order. */
function send(driver, path) {
  const seen = [];
  return new Promise((resolve) =>
    driver.send(
      { method: 'POST', path, headers: {}, body: 'ping' },
      {
        onWrite: () => seen.push('written'),
        onHead: (status) => seen.push(status),
        onData: (chunk) => seen.push(String(chunk)),
        onEnd: (error) => resolve([...seen, error ? 'failed' : 'whole']),
      },
    ),
  );
}

for (const Driver of [UndiciDriver, NodeDriver]) {
  t.test(`${Driver.name} keeps its connection, and tells how far a request got`, needs('openssl'), async (t) => {
    const { ca, server: identity } = makeCertificates();
    let connections = 0;
    const server = createServer({ cert: identity.cert, key: identity.key }, (request, reply) => {
      if (request.url === '/echo') request.pipe(reply);
      else if (request.url === '/cut') reply.write('half', () => reply.socket.end());
      else driver.destroy();
    }).on('secureConnection', () => connections++);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => server.close().closeAllConnections());
    let options = () => ({});
    const driver = new Driver(`https://127.0.0.1:${server.address().port}`, () => options());

    t.strictSame(await send(driver, '/echo'), ['failed'], 'the certificate is not trusted');
    options = () => JSON.parse('unreadable');
    t.strictSame(await send(driver, '/echo'), ['failed']);
    options = () => ({ ca: ca.cert });
    connections = 0;
    for (let i = 0; i < 2; i++) t.strictSame(await send(driver, '/echo'), ['written', 200, 'ping', 'whole']);
    t.equal(connections, 1);
    t.strictSame(await send(driver, '/cut'), ['written', 200, 'half', 'failed']);
    t.strictSame(await send(driver, '/destroy'), ['written', 'failed']);
  });
}
