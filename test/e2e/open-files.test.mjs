import { readdirSync } from 'node:fs';
import t from 'tap';
import { openConnection } from '../support/connection.mjs';
import { MAIN, startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { PATHS } from '../support/paths.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const withOpenFiles = (limit) => ({ command: ['prlimit', `--nofile=${limit}`, process.execPath, MAIN] });
const WARNING = /allows fewer connections.*"needed":(\d+),"ingestConnections":(\d+),"webConnections":(\d+)/;

async function openMany(t, port, count) {
  const sockets = [];
  while (sockets.length < count) sockets.push(await openConnection(t, port));
  return sockets;
}

for (const [path, flags] of PATHS) {
  t.test(`idle connections leave descriptors for the rest on the ${path} path`, needs('prlimit'), async (t) => {
    const daemon = await startDaemon(t, flags, withOpenFiles(256));
    const [, , ingest, web] = WARNING.exec(daemon.log).map(Number);
    const scrape = async () => {
      const socket = await openConnection(t, daemon.webPort, 'GET /metrics HTTP/1.0\r\n\r\n');
      return socket.ended;
    };
    const closedAllBut = (sockets, limit) => () => sockets.filter(({ closed }) => !closed).length <= limit + 1;

    await until(closedAllBut(await openMany(t, daemon.statsdPort, 300), ingest), 'TCP to be at its limit');
    t.match(await scrape(), /^HTTP\/1.1 200 /);
    await until(() => daemon.log.includes(`"transport":"tcp","limit":${ingest}`), 'the log to tell of it');

    await until(closedAllBut(await openMany(t, daemon.httpPort, 300), ingest), 'ingestion to be at its limit');
    await until(closedAllBut(await openMany(t, daemon.webPort, 300), web), 'the web port to be at its limit');
    t.ok(readdirSync(`/proc/${daemon.process.pid}/fd`).length <= 256 - 48, 'the reserve is free');

    // Idle connections give way to these, and a reload needs descriptors to read its files.
    await until(async () => (await scrape()).startsWith('HTTP/1.1 200 '), 'a scrape');
    await until(async () => (await daemon.post('a:1|c').catch(() => ({}))).body?.durable, 'a durable batch');
    daemon.process.kill('SIGHUP');
    await until(() => daemon.log.includes('reloaded the configuration'));
    t.ok(total(await daemon.scrape(), 'meterd_connections_refused_total') >= 2 * (299 - ingest));
    t.equal(await daemon.stop(), 0);
    t.notMatch(daemon.log, 'EMFILE');
  });
}

t.test('the limit that the warning names is enough', needs('prlimit'), async (t) => {
  const flags = ['--limits.max-connections=100'];
  const [, needed] = WARNING.exec((await startDaemon(t, flags, withOpenFiles(256))).log);
  const daemon = await startDaemon(t, flags, withOpenFiles(needed));
  t.notMatch(daemon.log, 'open files');
});

t.test('too few descriptors are refused at the start', needs('prlimit'), async (t) => {
  await t.rejects(
    startDaemon(t, [], withOpenFiles(100)),
    /ended with 1: meterd: the limit on open files is 100, .*\n$/,
  );
});
