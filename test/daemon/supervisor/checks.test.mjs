// The checks of the daemon's health, with a clock that the test moves.
import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { certificateProblems } from '../../../daemon/supervisor/checks/certificates.ts';
import { diskCheck } from '../../../daemon/supervisor/checks/disk.ts';
import { lossCheck } from '../../../daemon/supervisor/checks/losses.ts';
import { overflowCheck } from '../../../daemon/supervisor/checks/overflow.ts';
import { refusedLineCheck, refusedRequestCheck } from '../../../daemon/supervisor/checks/refusals.ts';
import { workerCheck } from '../../../daemon/supervisor/checks/workers.ts';
import { Health } from '../../../daemon/telemetry/health.ts';
import { problemStat, rejectedStat, Stat, Stats, transportStat, TransportStat } from '../../../workers/store/stats.ts';
import { ManualClock } from '../../support/manual-clock.mjs';
import { needs } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { makeCertificates } from '../../support/tls.mjs';
import { until } from '../../support/until.mjs';
import { makeMemory } from '../../support/worker.mjs';

const LINES = transportStat('udp', TransportStat.Lines);

function setUp() {
  const clock = new ManualClock();
  const health = new Health(clock);
  const codes = async () => (await health.read()).problems.map(({ code }) => code);
  return { clock, health, codes, stats: new Stats(makeMemory().stats, 0) };
}

t.test('a loss is reported at once, and for a minute; one from before the start is not', async (t) => {
  const { clock, health, codes, stats } = setUp();
  const totals = { droppedDatagrams: 500, refusedProducers: 0, refusedScrapes: 0 };
  const readers = Object.fromEntries(Object.keys(totals).map((name) => [name, () => totals[name]]));
  health.register(lossCheck(health, stats, readers));
  health.register(overflowCheck(health, stats, () => false));
  t.same(await codes(), []);
  clock.advance(3_601_000);
  for (const name in totals) totals[name] += 3;
  const cells = [Stat.SketchDrops, Stat.RelayDrops, Stat.Overflowed];
  for (const cell of [...cells, transportStat('http', TransportStat.ConnectionsRefused)]) stats.add(cell, 3);
  clock.advance(60_000);
  const { problems } = await health.read();
  t.equal(new Set(problems.map(({ code }) => code)).size, 7);
  for (const { message } of problems) t.match(message, / 3 /);
  clock.advance(5000);
  t.same(await health.read(), { healthy: true, problems: [] });
});

t.test('a few refusals are a problem only if they keep coming', async (t) => {
  const { clock, health, codes, stats } = setUp();
  health.register(refusedLineCheck(health, stats));
  health.register(refusedRequestCheck(health, stats));
  for (let minute = 0; minute < 5; minute++) {
    t.same(await codes(), []);
    if (minute > 0) clock.advance(60_000);
    stats.add(LINES, 1000);
    stats.add(rejectedStat('conflict'), 20);
    stats.add(rejectedStat('malformed'), 1);
    stats.add(problemStat('unauthorized'), 1);
  }
  clock.advance(5000);
  t.match((await health.read()).problems, [
    { code: 'lines_refused', message: '21 of 1000 lines, most often as conflict, and some in each of the last 5' },
    { code: 'requests_refused', message: /1 request as unauthorized.*--http.token-file/ },
  ]);
  clock.advance(60_000);
  t.same(await codes(), []);
});

t.test('a replaced worker is reported for 5 minutes', async (t) => {
  const { clock, health, codes } = setUp();
  const pool = { restarts: [0, 0], isUp: (worker) => worker === 0, isAnswering: (worker) => pool.isUp(worker) };
  health.register(workerCheck(health, pool));
  t.match((await health.read()).problems, [{ code: 'worker_down', message: 'Worker 1 has ended' }]);
  pool.restarts[1]++;
  pool.isUp = () => true;
  clock.advance(300_000);
  t.same(await codes(), ['worker_restarted']);
  clock.advance(5000);
  t.same(await codes(), []);
});

t.test('only a trusted reader gets the detail of a problem, within bounds', async (t) => {
  const { health } = setUp();
  health.register(() => [{ code: 'reload_failed', message: 'It failed.', detail: `/etc/x.yml${'!'.repeat(999)}` }]);
  t.same((await health.read(false)).problems, [
    { code: 'reload_failed', message: "It failed. The daemon's log has the cause." },
  ]);
  t.match((await health.read(true)).problems, [{ message: /^It failed. Cause: \/etc\/x.yml!{390}…$/ }]);
});

t.test('a disk is nearly full if it lacks what the journal will need', async (t) => {
  const check = diskCheck(scratch(), () => 2 ** 60);
  t.match(await until(async () => (await check())[0]), { code: 'disk_near_full' });
  t.same(await diskCheck(`${scratch()}/gone`, () => 2 ** 60)(), []);
});

t.test('a short-lived certificate is reported in the last tenth of its life', needs('openssl'), async (t) => {
  const { cert } = makeCertificates().server;
  const configuration = { ingestAccess: { security: { tls: { cert } } }, webSecurity: {} };
  const hoursBefore = (hours) =>
    certificateProblems(configuration, Date.parse(new X509Certificate(cert).validTo) - hours * 3_600_000);
  t.same(hoursBefore(5), []);
  t.match(hoursBefore(4), [{ code: 'certificate_expiring', message: '--http.config.file expires at' }]);
  t.match(hoursBefore(-1), [{ code: 'certificate_expiring', message: 'expired at' }]);
});
