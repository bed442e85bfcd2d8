import { get } from 'node:https';
import t from 'tap';
import { Producer } from '../../protocol/client/index.ts';
import { getHead, openConnection } from '../support/connection.mjs';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { needs } from '../support/programs.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { makeCertificates, webConfig } from '../support/tls.mjs';
import { until } from '../support/until.mjs';

const FLAGS = ['--web.config.file=web.yml', '--http.config.file=web.yml'];

t.test('an intermediate authority is trusted, and its siblings are not', needs('openssl'), async (t) => {
  const root = makeCertificates();
  const [ours, sibling] = [root.intermediate('ours'), root.intermediate('sibling')];
  const trusting = ({ ca }) => webConfig({ certificates: { server: ours.server, ca }, clientCertificates: true });
  const start = async (t) => startDaemon(t, FLAGS, { files: { 'web.yml': await trusting(ours) } });
  const isServed = (port, { cert, key }) =>
    new Promise((resolve) => {
      const options = { host: '127.0.0.1', port, agent: false, ca: root.ca.cert, cert, key };
      get(options, (reply) => resolve(Boolean(reply.resume()))).on('error', () => resolve(false));
    });
  const onBothPorts = (daemon, client) =>
    Promise.all([daemon.webPort, daemon.httpPort].map((port) => isServed(port, client)));

  await t.test('by both ports, also after a reload', async (t) => {
    const daemon = await start(t);
    t.same(await onBothPorts(daemon, ours.client), [true, true]);
    for (const client of [sibling.client, root.client, root.stranger]) {
      t.same(await onBothPorts(daemon, client), [false, false]);
    }
    daemon.write('web.yml', await trusting(sibling));
    daemon.process.kill('SIGHUP');
    await until(() => daemon.log.includes('reloaded the configuration'));
    t.same(await onBothPorts(daemon, sibling.client), [true, true]);
    t.same(await onBothPorts(daemon, ours.client), [false, false]);
  });

  await t.test('and a failed handshake is logged, but not a connection that says nothing', async (t) => {
    const daemon = await start(t);
    for (const [name, port] of Object.entries({ web: daemon.webPort, ingestion: daemon.httpPort })) {
      const logged = (cause) => {
        const line = new RegExp(`handshake on the ${name} port failed".*"sender":"127.0.0.1:\\d+","cause":".*${cause}`);
        return until(() => line.test(daemon.log), cause);
      };
      await (await openConnection(t, port)).end().ended;
      await isServed(port, sibling.client);
      await logged('certificate is not trusted: [A-Z_]+');
      await isServed(port, {});
      await logged('did not return a certificate');
      await openConnection(t, port, getHead('/'));
      await logged('http request');
    }
    t.equal(daemon.log.match(/TLS handshake/g).length, 6);
  });

  await t.test('by the commands and the library', async (t) => {
    const daemon = await start(t);
    const [http, web] = [daemon.http, daemon.web].map((url) => url.replace('http', 'https'));
    const { cert, key, certFile, keyFile } = ours.client;
    const flags = ({ ca }) => ['--ca-file', ca.certFile, '--cert-file', certFile, '--key-file', keyFile];
    t.match(await meterd(['send', '--url', http, ...flags(ours)], { input: 'a:1|c\n' }), { status: 0 });
    t.match(await meterd(['top', '--once', '--url', web, ...flags(ours)]), { status: 0 });
    t.match(await meterd(['top', '--once', '--url', web, ...flags(sibling)]), { status: 1, stderr: /certificate/ });
    const producer = new Producer({ urls: [http], tls: { ca: ours.ca.cert, cert, key }, deliveryTimeoutMs: 30_000 });
    producer.mark('Fetch', 'NONE');
    await producer.close();
    t.match(await meterd(['top', '--once', '--url', web, ...flags(ours)]), { stdout: /Fetch/ });
  });

  await t.test('by remote write', async (t) => {
    const files = { 'push.yml': JSON.stringify({ tls_config: { ca_file: ours.ca.certFile } }) };
    const pushTo = async ({ server: { cert, key } }) => {
      const receiver = await startReceiver(t, { tls: { cert, key } });
      const flags = ['--remote-write.config.file=push.yml', '--remote-write.interval=1s'];
      return { receiver, daemon: await startDaemon(t, [...flags, `--remote-write.url=${receiver.url}`], { files }) };
    };
    const [trusted, other] = [await pushTo(ours), await pushTo(sibling)];
    await until(() => trusted.receiver.requests.length > 0, 'a push');
    await until(() => /certificate/.test(other.daemon.log), 'the log to name the cause');
    t.equal(other.receiver.requests.length, 0);
  });
});
