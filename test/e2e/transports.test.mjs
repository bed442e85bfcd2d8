import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { MAIN, startDaemon } from '../support/daemon.mjs';
import { clientSamples, total } from '../support/exposition.mjs';
import { PATHS } from '../support/paths.mjs';
import { needsThat } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const SABOTEUR = fileURLToPath(new URL('../support/saboteur.cjs', import.meta.url));
const onLinux = needsThat(process.platform === 'linux', 'Linux');

async function tcp(daemon) {
  const socket = connect({ port: daemon.statsdPort, host: '127.0.0.1', noDelay: true }).on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

const write = (socket, data) => new Promise((resolve) => socket.write(data, resolve));
const reaches = (daemon, name, value) =>
  until(async () => total(await daemon.scrape(), name) >= value, `${name} to reach ${value}`);

for (const [path, flags] of PATHS) {
  t.test(`datagrams and streams on the ${path} path`, async (t) => {
    const daemon = await startDaemon(t, flags);
    t.match(daemon.log, `"path":"${path}"`);
    t.match(await daemon.scrape(), { meterd_series: 0 });
    t.strictSame(await daemon.series(), {}, 'a new daemon has no series');

    await daemon.udp(`${'big:1|c\n'.repeat(8000)}{"api":"A","error":"X"}`);
    for (let i = 1; i <= 100; i++) await daemon.udp(`order:${i}|g`);
    const pieces = await tcp(daemon);
    await write(pieces, 'piece:1|c\npie');
    await reaches(daemon, 'piece', 1);
    await write(pieces, `ce:2|c\n${'x'.repeat(200_000)}`);
    pieces.end('\npiece:4|c');
    const broken = await tcp(daemon);
    await write(broken, 'whole:1|c\ncut:1|c');
    await reaches(daemon, 'whole', 1);
    broken.resetAndDestroy();
    const padded = await tcp(daemon);
    await write(padded, 'padded:1|c\n\0');
    await reaches(daemon, 'padded', 1);
    padded.resetAndDestroy();
    await until(async () => (await daemon.scrape())['meterd_connections{transport="tcp"}'] === 0);

    const samples = await daemon.afterLines(8108);
    t.strictSame(clientSamples(samples), {
      big: 8000,
      'api_events_total{api="A",error="X"}': 1,
      order: 100,
      piece: 7,
      whole: 1,
      padded: 1,
    });
    t.has(samples, {
      meterd_series: 6,
      meterd_udp_datagrams_total: 101,
      'meterd_batch_lines_bucket{le="1",transport="udp"}': 100,
      'meterd_batch_lines_sum{transport="udp"}': 8101,
      'meterd_lines_rejected_total{reason="too_large"}': 1,
      'meterd_lines_rejected_total{reason="malformed"}': 1,
    });

    await daemon.udp('oops');
    const latest = async () => (await daemon.get('/v1/rejects')).body.rejects.find(({ line }) => line === 'oops');
    t.has(await until(latest), {
      transport: 'udp',
      reason: 'malformed',
      sender: `127.0.0.1:${daemon.sender.address().port}`,
    });
  });

  t.test(`a flood on the ${path} path ends with sent = received + dropped`, onLinux, async (t) => {
    const daemon = await startDaemon(t, [...flags, '--statsd.read-buffer=0']);
    const senders = Array.from({ length: 16 }, () => createSocket('udp4').bind(0, '127.0.0.1'));
    t.teardown(() => senders.forEach((sender) => sender.close()));
    const flood = (each) =>
      Promise.all(
        senders.map(async (sender) => {
          for (let i = 0; i < each; i++)
            await new Promise((resolve) => sender.send('flood:1|c', daemon.statsdPort, '127.0.0.1', resolve));
        }),
      );
    await flood(1000);
    daemon.process.kill('SIGSTOP');
    await flood(500);
    daemon.process.kill('SIGCONT');
    const samples = await until(async () => {
      const now = await daemon.scrape();
      return now.meterd_udp_datagrams_total + now.meterd_udp_datagrams_dropped_total >= 24_000 && now;
    });
    t.ok(samples.meterd_udp_datagrams_dropped_total > 0, 'the kernel dropped some');
    t.equal(samples.flood + samples.meterd_udp_datagrams_dropped_total, 24_000);
    const readers = [0, 1].filter((worker) => samples[`meterd_lines_total{transport="udp",worker="${worker}"}`] > 0);
    t.equal(readers.length, path === 'tuned' ? 2 : 1);
  });

  t.test(`a worker that dies or hangs on the ${path} path is replaced, and counts and queue survive`, async (t) => {
    const command = [process.execPath, '--require', SABOTEUR, MAIN];
    const daemon = await startDaemon(t, [...flags, '--workers=1', '--limits.worker-stall=3s'], { command });
    await daemon.udp('kept:1|c');
    await reaches(daemon, 'kept', 1);
    for (const [round, sabotage] of ['sabotage.die', 'sabotage.hang'].entries()) {
      (await tcp(daemon)).write(`kept:1|c\n${sabotage}:1|c\n`);
      await reaches(daemon, 'kept', 2 + round * 101);
      for (let i = 0; i < 99; i++) await daemon.udp('kept:1|c');
      // On a connection of its own: one that the dead worker had accepted is gone with it.
      const posted = request(`${daemon.http}/v1/events`, { method: 'POST', agent: false }).end('kept:1|c');
      t.equal((await once(posted, 'response'))[0].resume().statusCode, 200, sabotage);
      await reaches(daemon, 'kept', 102 + round * 101);
    }
    t.has(await daemon.scrape(), {
      kept: 203,
      meterd_worker_restarts_total: 2,
      'meterd_connections{transport="tcp"}': 0,
    });
    t.match(daemon.log, /a sabotaged worker dies[^]*a worker is stuck/);
  });

  t.test(`SIGTERM on the ${path} path counts what was received, and exits 0`, async (t) => {
    const daemon = await startDaemon(t, flags);
    const open = await tcp(daemon);
    daemon.process.kill('SIGSTOP');
    for (let i = 0; i < 200; i++) await daemon.udp('udp:1|c');
    await write(open, 'tcp:1|c\n'.repeat(1000));
    (await tcp(daemon)).end('late:1|c');
    await write(await tcp(daemon), 'late:1|c\n');
    daemon.process.kill('SIGTERM');
    t.equal(await daemon.stop('SIGCONT'), 0);
    t.strictSame(await (await daemon.start()).series(), { udp: 200, tcp: 1000, late: 2 });
  });
}
