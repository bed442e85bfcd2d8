import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { clientSamples, parseScrape } from '../support/exposition.mjs';

/** Sends a datagram each millisecond or so, from 32 sockets, until its input ends or for about two minutes. */
const sender = (name) => `
  import { createSocket } from 'node:dgram';
  import { setTimeout as sleep } from 'node:timers/promises';
  const sockets = Array.from({ length: 32 }, () => createSocket('udp4').unref());
  let sent = 0;
  for (process.stdin.resume(); !process.stdin.readableEnded && sent < 100_000; sent++) {
    if (sent === 100) console.log('sending');
    await new Promise((done) => sockets[sent % 32].send('${name}:1|c', 9125, '127.0.0.1', done));
    await sleep(1);
  }
  console.log(sent);`;

/** Returns the ways in which a test drives and reads the meterd service of a machine. */
export function serviceOn(machine, t) {
  const show = (property, unit = 'meterd') => machine.run(`systemctl show ${unit} --value --property=${property}`);
  const journal = (options = '') => machine.run(`journalctl --sync; journalctl --unit=meterd --output=cat ${options}`);

  async function scrape() {
    const child = machine.startNode('console.log(await (await fetch("http://127.0.0.1:9102/metrics")).text())');
    const [body, [status]] = await Promise.all([text(child.stdout), once(child, 'close')]);
    if (status !== 0) throw new Error('the scrape failed');
    return parseScrape(body);
  }

  /** Counts `name` up over UDP from before `command` starts until it has ended, and returns by how much. */
  async function sendDuring(name, command) {
    const child = machine.startNode(sender(name));
    await once(child.stdout, 'data');
    const count = text(child.stdout);
    await machine.run(command).finally(() => child.stdin.end());
    return Number(await count);
  }

  return {
    show,
    journal,
    scrape,
    sendDuring,
    series: async () => clientSamples(await scrape()),
    isRunning: async () => (await show('SubState')) === 'running',
    write: (path, contents) => machine.run(`cat > ${path}`, contents),
    /** Runs `meterd service install`, and then the commands that it prints. */
    async installUnits(program = 'meterd') {
      await machine.run((await machine.run(`${program} service install`)).match(/(?<=sudo ).*/g).join('\n'));
    },
    step: (name, body) =>
      t.test(name, { timeout: 300_000 }, async (t) => {
        t.teardown(async () => t.passing() || console.error(await journal('--lines=30')));
        await body(t);
      }),
  };
}
