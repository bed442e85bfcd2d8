import { parseArgs } from 'node:util';
import { MeterdError, messageOf } from '../../protocol/model/error.js';
import { checkMeterQuery, SORTS } from '../meters/meter-list.js';
import { CONNECTION_HELP, CONNECTION_OPTIONS, readConnection } from './connection.js';
import { MeterReader } from './top/reader.js';
import { Screen } from './top/screen.js';
import { meterTable } from './top/table.js';

const OPTIONS = {
  url: { type: 'string', default: 'http://127.0.0.1:9102' },
  once: { type: 'boolean' },
  sort: { type: 'string', default: 'm1Rate' },
  search: { type: 'string' },
  'errors-only': { type: 'boolean' },
  limit: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  ...CONNECTION_OPTIONS,
} as const;

const HELP = `Usage: meterd top [flags]

Shows a daemon's meters by rate, live. Keys: q quits, s takes the next order, e hides or shows successes.

  --url URL             The daemon's web port (default ${OPTIONS.url.default})
  --once                Print one table and exit; so it does when the output is no terminal
  --sort ORDER          One of ${SORTS.join(', ')} (default ${OPTIONS.sort.default})
  --search WORDS        Only meters with each word in a label's value, or in NAME=VALUE
  --errors-only         Leave out successes (error NONE)
  --limit N             At most N meters (default: a screenful, or 1000 when printing once)
${CONNECTION_HELP}
`;

export async function run(args: string[]): Promise<number> {
  const flags = asUsage(() => parseArgs({ args, options: OPTIONS }).values);
  if (flags.help) {
    process.stdout.write(HELP);
    return 0;
  }
  const query = new URLSearchParams({ sort: flags.sort });
  if (flags.search) query.set('search', flags.search);
  if (flags['errors-only']) query.set('errorsOnly', 'true');
  if (flags.limit) query.set('limit', flags.limit);
  asUsage(() => checkMeterQuery(query));

  const reader = new MeterReader(readConnection(flags.url, flags));
  try {
    if (flags.once || !process.stdout.isTTY || process.env.TERM === 'dumb') await printOnce(reader, query);
    else await new Screen(reader, query).run();
  } finally {
    await reader.close();
  }
  return 0;
}

async function printOnce(reader: MeterReader, query: URLSearchParams): Promise<void> {
  const { meters, total } = await reader.read(query);
  await new Promise((resolve) => process.stdout.write(`${meterTable(meters).join('\n')}\n`, resolve));
  if (total === 0) process.stderr.write('No meters.\n');
  else if (meters.length < total) process.stderr.write(`${meters.length} of ${total} meters; --limit shows more.\n`);
}

function asUsage<Result>(check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    throw new MeterdError('usage', `${messageOf(error)}; see meterd top --help`);
  }
}
