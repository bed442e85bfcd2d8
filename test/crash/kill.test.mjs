import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { effort } from '../support/effort.mjs';
import { MAPPING_FILE } from '../support/journaled.mjs';
import { join } from '../support/producer.mjs';
import { seededRandom } from '../support/random.mjs';
import { until } from '../support/until.mjs';

const KILLS = effort(6, 24);
const PRODUCERS = ['a', 'b', 'c', 'd', 'e', 'f'];

/** Tries until the daemon answers. */
async function persistently(attempt) {
  return until(() => attempt().catch(() => undefined), 'an answer', 120_000);
}

/** Every value only rises, the gauges' too, so any fall is a loss. */
function batchOf(id, sequence) {
  const lines = ['events:3|c', 'level:+1|g', `latest:${sequence}|g`, 'latency:0.5:2|h', 'wait:0.25|h'];
  return [...lines.map((line) => `${line}|#who:${id}`), `fresh:1|c|#n:${id}${sequence % 50}`, 'shared:1|c'].join('\n');
}

t.test('killed at any moment, the daemon counts each batch once and takes back nothing it showed', async (t) => {
  const flags = ['--statsd.mapping-config=mapping.yml', '--journal.interval=20ms'];
  const daemon = await startDaemon(t, flags, { files: { 'mapping.yml': MAPPING_FILE } });
  const random = seededRandom(1);
  const acknowledged = Object.fromEntries(PRODUCERS.map((id) => [id, 0]));
  const faults = [];
  let [isRunning, scrapes, datagrams, highest] = [true, 0, 0, {}];
  t.teardown(() => (isRunning = false));

  async function produce(id) {
    const producer = await persistently(() => join(daemon, id, { token: id }));
    for (let sequence = 1; isRunning; sequence++) {
      const { status, text } = await persistently(() => producer.send(sequence, batchOf(id, sequence)));
      if (status === 200) acknowledged[id] = sequence;
      // A disk that a busy machine keeps waiting.
      else if (status === 503) sequence--;
      else return faults.push(`${id} got ${text}`);
    }
  }

  async function sendDatagrams() {
    for (; isRunning; await sleep(2)) {
      await daemon.udp(`udp_events:1|c\nudp_latest:${++datagrams}|g\nudp_level:+1|g\nlatency:0.5|h\nwait:1|h`);
    }
  }

  async function scrape() {
    const floor = { ...acknowledged };
    const { meterd_journal_healthy: isHealthy, ...samples } = await persistently(() => daemon.scrape());
    if (!isHealthy) return;
    const rising = Object.entries(samples).filter(([key]) => !/^(meterd|process)_|quantile/.test(key));
    for (const key in highest) if (!(samples[key] >= highest[key])) faults.push(`${key} fell to ${samples[key]}`);
    for (const id in floor) if ((samples[`level{who="${id}"}`] ?? 0) < floor[id]) faults.push(`${id} lost a batch`);
    highest = Object.fromEntries(rising);
    scrapes++;
  }

  async function keepScraping() {
    while (isRunning) await scrape();
  }

  const senders = Promise.all([...PRODUCERS.map(produce), sendDatagrams(), keepScraping()]);
  for (let kills = 0; kills < KILLS; kills++) {
    const before = { scrapes, batches: acknowledged.a };
    await until(() => faults.length > 0 || (scrapes > before.scrapes && acknowledged.a > before.batches));
    await sleep(random() * 60);
    await daemon.stop('SIGKILL');
    if (kills % 3 === 0) {
      // Once more while it starts, as it reads the journal and writes a checkpoint.
      const starting = daemon.start().catch(() => undefined);
      await until(() => daemon.get('/-/healthy').catch(() => undefined));
      await sleep(random() * 20);
      await daemon.stop('SIGKILL');
      await starting;
    }
    await daemon.start();
  }
  isRunning = false;
  await senders;
  await daemon.restart('SIGKILL');
  await scrape();

  t.same(faults.slice(0, 10), []);
  const batches = Object.values(acknowledged).reduce((sum, count) => sum + count);
  t.equal(highest.shared, batches);
  for (const [id, count] of Object.entries(acknowledged)) {
    const names = ['events', 'level', 'latest', 'latency_count', 'latency_sum', 'wait_count', 'wait_sum'];
    const found = [...names.map((name) => `${name}{who="${id}"}`), `latency_bucket{le="1",who="${id}"}`];
    const expected = [3, 1, 1, 2, 2.5, 1, 0.25, 1].map((each) => each * count);
    t.same(
      found.map((key) => highest[key]),
      expected,
      `${count} batches of ${id}`,
    );
  }
  t.ok(highest.udp_events > 0 && highest.udp_events <= datagrams, `${highest.udp_events} of ${datagrams} datagrams`);
});
