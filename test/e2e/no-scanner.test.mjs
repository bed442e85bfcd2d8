import { once } from 'node:events';
import { connect } from 'node:net';
import t from 'tap';
import { MAIN, startDaemon } from '../support/daemon.mjs';
import { clientSamples, total } from '../support/exposition.mjs';
import { PATHS } from '../support/paths.mjs';
import { needs } from '../support/programs.mjs';
import { NEEDS_SCANNER } from '../support/scanner.mjs';

const WARNING = /"level":"warn".*the WebAssembly scanner cannot load/;
const ROUNDS = 30;
const FLAGS = ['--workers=1', '--limits.max-series-per-metric=5'];

/** The same lines for each transport, under names of its own, so that the order of the transports does not matter. */
function linesFor(name) {
  const round = (_, n) => [
    `${name}.hits:${n}|c|@0.5|#${n % 2 ? 'a:1,b:é' : 'b:é,a:1,bare'}`,
    `${name}.flood:1|c|#request:${n}`,
    `${name}.level,zone=a:+${n}.25|g\r`,
    `${name}.time:${n}:1e3|ms`,
    `${name}.hits:1|g`,
    `{"api":"${name}","error":null,"count":${n},"id":${n}}`,
    `{"api":"${name}","error":${n}`,
  ];
  return Array.from({ length: ROUNDS }, round).flat();
}

/** Starts a daemon, gives it the lines over UDP, TCP and HTTP, and returns what came of them. */
async function run(t, flags, command) {
  const daemon = await startDaemon(t, [...FLAGS, ...flags], { command });
  await daemon.udp(linesFor('udp').join('\n'));
  const socket = connect(daemon.statsdPort, '127.0.0.1');
  await once(socket.end(linesFor('tcp').join('\n')).resume(), 'close');
  const { status, body } = await daemon.post(linesFor('http').join('\n'), { path: '/v1/events?partial=true' });
  const lines = 3 * linesFor('').length;
  const samples = await daemon.afterLines(lines);
  const counts = Object.entries(samples).filter(([key]) => /^meterd_.*(rejected|overflow|ignored)/.test(key));
  const results = { status, body, series: clientSamples(samples), counts };
  return { results, log: daemon.log, parsedShare: total(samples, 'meterd_lines_parsed_total') / lines };
}

t.test('where the scanner cannot load, the daemon warns and counts the same', NEEDS_SCANNER, async (t) => {
  const usual = await run(t, []);
  t.notMatch(usual.log, WARNING);
  t.ok(usual.parsedShare < 0.5);
  t.has(usual.results.series, { 'udp_hits{a="1",b="é"}': 870, 'tcp_flood{meterd_overflow="true"}': 25 });

  const check = (flags, command) => async (t) => {
    const { results, log, parsedShare } = await run(t, flags, command);
    t.match(log, WARNING);
    t.equal(parsedShare, 1);
    t.strictSame(results, usual.results);
  };
  const limited = ['prlimit', `--as=${8 * 2 ** 30}`, process.execPath, MAIN];
  for (const [path, flags] of PATHS) {
    await t.test(`in 8 GiB of address space, on the ${path} path`, needs('prlimit'), check(flags, limited));
  }
  await t.test('without WebAssembly', check([], [process.execPath, '--jitless', MAIN]));
});
