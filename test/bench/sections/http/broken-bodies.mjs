import { cell, createSeries, pick, running } from '../../cells.mjs';
import { sendHttp } from '../../http-sender.mjs';
import { stream } from '../../load.mjs';
import { Meterd } from '../../peers/meterd.mjs';
import { figure } from '../../report.mjs';
import { BODY_BYTES, cpuPer, inLargeBodies } from './measure.mjs';

const SERIES = 200;
const SENDERS = { connections: 1, path: '/v1/events?partial=true' };
/** Broken bodies are sent in a circle of this many, which hold more lines than a worker could remember. */
const BROKEN_BODIES = 16;

/** By variant: the `form` of the lines, and for broken ones how the `index`-th is spoilt. */
const VARIANTS = {
  good: { title: 'Good StatsD lines', form: 'tagged' },
  braces: { title: 'Lines of `{` alone', form: 'json', spoil: () => '{' },
  'cut-json': {
    title: 'Cut-off JSON events',
    form: 'json',
    spoil: (line, index) => `{"id":${index},${line.slice(1, -1 - (index % 24))}`,
  },
  'bad-statsd': {
    title: 'Broken StatsD lines',
    form: 'tagged',
    spoil: (line, index) => line.replace('|c', [`x${index}|c`, `|x${index}`, `${index}`][index % 3]),
  },
};

/** A load of bodies in which every line is refused. */
function brokenLoad({ form, spoil }) {
  const lines = stream(form, SERIES, 'single').packets;
  const lineCounts = [];
  let index = 0;
  const packets = Array.from({ length: BROKEN_BODIES }, () => {
    const [body, first] = [[], index];
    for (let bytes = 0; bytes < BODY_BYTES; index++) {
      body.push(`${spoil(lines[index % lines.length].trimEnd(), index)}\n`);
      bytes += body.at(-1).length;
    }
    lineCounts.push(index - first);
    return body.join('');
  });
  const tally = (first, count) => {
    let events = 0;
    for (let at = first; at < first + count; at++) events += lineCounts[at % packets.length];
    return { packets: count, events, amount: 0 };
  };
  return { packets, tally, eventsPerPacket: index / packets.length };
}

/** Bodies of one size, with good lines and with broken ones. */
export async function brokenBodies(report) {
  const cells = Object.entries(VARIANTS).flatMap(([variant, { form, spoil }]) =>
    cell(Meterd, SERIES, variant, { form }).map((each) => ({
      ...each,
      load: spoil ? brokenLoad({ form, spoil }) : inLargeBodies(stream(form, SERIES, 'full')),
      brokenLines: 0,
    })),
  );
  const results = await running(cells, async () => {
    for (const each of cells) await createSeries(each, 'batch');
    const measured = await cpuPer('packets', cells, 'full', async (each, seconds) => {
      const tally = await sendHttp(each.peer, each.load, Infinity, seconds, SENDERS);
      if (each.variant !== 'good') each.brokenLines += tally.events;
      return tally;
    });
    for (const result of measured) {
      const [rejected] = await result.peer.own('meterd_lines_rejected_total');
      if (rejected !== result.brokenLines) result.counts = `WRONG: refused ${rejected} of ${result.brokenLines}`;
    }
    return measured;
  });
  const timesGood = ({ id, ns }) => ns / pick(results, { id, variant: 'good' }).ns;
  report.table(
    `Bodies of ${figure(BODY_BYTES)} bytes, one at a time`,
    results.map((result) => ({
      Body: VARIANTS[result.variant].title,
      Receiver: result.peer.name,
      'CPU ns per body': result.ns,
      Range: result.range,
      'Times good': timesGood(result),
      Counts: result.counts,
    })),
  );
  for (const result of results.filter(({ id, variant }) => id === 'meterd' && variant !== 'good'))
    report.target(`${VARIANTS[result.variant].title} / good lines`, timesGood(result), 'at most', 3);
}
