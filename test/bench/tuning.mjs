// Measures the examples of docs/tuning.md: npm run bench:tuning -- [EXAMPLE...]
import { execFileSync } from 'node:child_process';
import { availableParallelism, tmpdir } from 'node:os';
import { ScratchDaemon } from '../../daemon/cli/tune/scratch-daemon.ts';
import { figure } from '../../daemon/cli/tune/table.ts';
import { TrialRunner } from '../../daemon/cli/tune/trial.ts';

const BASE = { rate: 20_000, producers: 1, meters: 1000, daemons: 1, durationMs: 2000 };

/** Each varies one thing. Whatever is not of the load or the daemon is an option of the producers. */
const EXAMPLES = {
  rate: { vary: 'rate', values: [200, 2000, 20_000, 200_000] },
  'batch-size': { vary: 'batchSize', values: [1024, 4096, 16_384, 65_536], lingerMs: 50 },
  linger: { vary: 'lingerMs', values: [0, 5, 10, 50] },
  daemons: { vary: 'daemons', values: [1, 2, 4] },
  producers: { vary: 'producers', values: [1, 4, 16] },
  memory: { vary: 'bufferMemory', values: [131_072, 524_288, 33_554_432], lingerMs: 50, batchSize: 65_536 },
  backpressure: { vary: 'maxInFlight', values: [1, 5, 20], flags: ['--journal.linger=50ms'] },
  saturation: {
    vary: 'lingerMs',
    values: [0, 1, 5, 20, 50, 100],
    producers: 50,
    rate: 50_000,
    meters: 200,
    durationMs: 4000,
    isPinned: true,
  },
};

/** Keeps every thread of a process to one core. */
function pin(pid, core) {
  execFileSync('taskset', ['--all-tasks', '--pid', '--cpu-list', String(core), String(pid)]);
}

async function measure(name, { vary, values, flags = [], isPinned, ...fixed }) {
  const heads = ['Requests/s', 'Events/request', 'Bytes/request', 'Closed by', 'Daemon CPU %', 'p50 ms', 'p99 ms'];
  console.log(`\n${name}: ${JSON.stringify({ ...BASE, ...fixed, [vary]: undefined })} ${flags.join(' ')}\n`);
  console.log(`| ${vary} | ${heads.join(' | ')} |\n|${' --: |'.repeat(heads.length + 1)}`);
  const start = () => ScratchDaemon.start(tmpdir(), ['--workers=1', ...flags]);
  const daemons = await Promise.all(Array.from({ length: vary === 'daemons' ? Math.max(...values) : 1 }, start));
  const cores = availableParallelism();
  if (isPinned) [daemons[0].child.pid, process.pid].forEach(pin);
  const runner = new TrialRunner(1);
  const trial = (value, warmUp) => {
    const { rate, producers, meters, durationMs, daemons: count, ...options } = { ...BASE, ...fixed, [vary]: value };
    const load = { rate, producers, meters, durationMs, options };
    return runner.run(warmUp ? daemons : daemons.slice(0, count), { ...load, ...warmUp });
  };
  await trial(values[0], { rate: fixed.rate ?? BASE.rate, durationMs: 3000, options: { lingerMs: 0 } });
  for (const value of values) {
    const { requestsPerSecond, eventsPerRequest, bytesPerRequest, trigger, cpuPercent, p50Ms, p99Ms, ...notes } =
      await trial(value);
    const sizes = [requestsPerSecond, eventsPerRequest, bytesPerRequest].map(figure);
    const note = notes.fault ?? (notes.isLoadBusy ? 'the producers were short of CPU' : '');
    console.log(`| ${[value, ...sizes, trigger, ...[cpuPercent, p50Ms, p99Ms].map(figure)].join(' | ')} | ${note}`);
  }
  await runner.close();
  await Promise.all(daemons.map((daemon) => daemon.stop()));
  if (isPinned) pin(process.pid, `0-${cores - 1}`);
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(EXAMPLES);
const unknown = names.find((name) => !Object.hasOwn(EXAMPLES, name));
if (unknown) throw new Error(`there is no example "${unknown}"; there are ${Object.keys(EXAMPLES).join(', ')}`);
for (const name of names) await measure(name, EXAMPLES[name]);
