import { messageOf } from '../../protocol/model/error.js';
import { printable } from '../../protocol/model/printable.js';
import { CommandLine } from '../config/command-line.js';
import { checkMeterQuery, SORTS } from '../meters/meter-list.js';
import { type ConnectionFlags, readConnection, withConnectionFlags } from './connection.js';
import { activityLines, problemLines } from './top/overview.js';
import { MeterReader } from './top/reader.js';
import { Screen } from './top/screen.js';
import { meterTable, type WidthOf } from './top/table.js';
import { DEFAULT_WEB_URL } from './web-client.js';

type TopFlags = ConnectionFlags & { once?: true; sort: string; search?: string; errorsOnly?: true; limit?: string };

export async function run(args: string[]): Promise<number> {
  const command = new CommandLine('meterd top')
    .description(
      "Shows a daemon's meters by rate, live, with its newest errors and its problems.\n" +
        "IN_5M counts a meter's events of the last 5 minutes, and API_ERR% is the share of its API's that\nfailed then. AGE is the time since it was first seen.\n" +
        'Keys: q quits, s takes the next order, n puts the newest first, e hides or shows successes.',
    )
    .option('--url <URL>', "The daemon's web port.", DEFAULT_WEB_URL)
    .option('--once', 'Print one table and exit, as it does when the output is no terminal.')
    .option('--sort <ORDER>', `One of ${SORTS.join(', ')}.`, 'm1Rate')
    .option('--search <WORDS>', "Only meters with each word in a label's value, or in NAME=VALUE.")
    .option('--errors-only', 'Leave out successes (error NONE).')
    .option('--limit <N>', 'At most N meters. (default: a screenful, or 1000 when printing once)');
  const flags = withConnectionFlags(command).read<TopFlags>(args);
  const query = new URLSearchParams({ sort: flags.sort });
  if (flags.search) query.set('search', flags.search);
  if (flags.errorsOnly) query.set('errorsOnly', 'true');
  if (flags.limit) query.set('limit', flags.limit);
  try {
    checkMeterQuery(query);
  } catch (error) {
    command.error(messageOf(error));
  }

  // string-width is an ES module, which `require` cannot load on Node 20.18.
  const { default: widthOf } = await import('string-width');
  const reader = new MeterReader(readConnection(flags));
  try {
    if (flags.once || !process.stdout.isTTY || process.env.TERM === 'dumb') await printOnce(reader, query, widthOf);
    else await new Screen(reader, query, widthOf).run();
  } finally {
    reader.close();
  }
  return 0;
}

async function printOnce(reader: MeterReader, query: URLSearchParams, widthOf: WidthOf): Promise<void> {
  const reading = await reader.read(query);
  const { meters, total, overview } = reading;
  await new Promise((resolve) => process.stdout.write(`${meterTable(reading, widthOf).join('\n')}\n`, resolve));
  if (total === 0) process.stderr.write('No meters.\n');
  else if (meters.length < total) process.stderr.write(`${meters.length} of ${total} meters; --limit shows more.\n`);
  const notes = overview ? [...activityLines(overview), ...problemLines(overview)] : [];
  for (const note of notes) process.stderr.write(`${printable(note)}\n`);
}
