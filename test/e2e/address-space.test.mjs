import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import t from 'tap';
import { Daemon, MAIN } from '../support/daemon.mjs';
import { needs } from '../support/programs.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { until } from '../support/until.mjs';

const CLIENT = fileURLToPath(new URL('../../dist/protocol/client/index.js', import.meta.url));
const PROGRAM = `
  const producer = new (require(process.argv[1]).Producer)({ urls: [process.argv[2]] });
  producer.mark('Fetch', 'TIMEOUT', 3);
  producer.close().then(() => console.log(Object.keys(require.cache).some((path) => path.includes('/undici/'))));`;

const nodeWithin = (gib) => ['prlimit', `--as=${gib * 2 ** 30}`, process.execPath];
const run = async ([program, ...args]) => (await promisify(execFile)(program, args)).stdout;

t.test('the daemon, the client and the commands work in 8 GiB of address space', needs('prlimit'), async (t) => {
  const receiver = await startReceiver(t);
  // Eight workers are the default on a large machine.
  const flags = ['--workers=8', `--remote-write.url=${receiver.url}`, '--remote-write.interval=100ms'];
  const daemon = await Daemon.create(flags, {
    command: [...nodeWithin(8), MAIN],
  });
  t.teardown(() => daemon.stop('SIGKILL'));
  await daemon.start();
  // 16 GiB has room for one WebAssembly memory, but not for two.
  for (const gib of [8, 16]) await run([...nodeWithin(gib), '-e', PROGRAM, CLIENT, daemon.http]);
  t.equal(await run([...nodeWithin(1024), '-e', PROGRAM, CLIENT, daemon.http]), 'true\n', 'with room, undici is used');
  t.match(await run([...nodeWithin(8), MAIN, 'top', `--url=${daemon.web}`]), 'TIMEOUT');
  await until(() => receiver.values('api_events_total').includes(9));
  t.equal(await daemon.stop(), 0);
});
