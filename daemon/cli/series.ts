import { isObject, type JsonObject } from '../../protocol/api/json-object.js';
import type { ListedSeries, SeriesList } from '../../protocol/api/web-port.js';
import { labelText } from '../../protocol/model/label-text.js';
import { SelectorMatcher } from '../../protocol/selector/matcher.js';
import { parseSelector } from '../../protocol/selector/parser.js';
import { CommandLine } from '../config/command-line.js';
import { type ConnectionFlags, readConnection, withConnectionFlags } from './connection.js';
import { printTable } from './print-table.js';
import { print } from './print.js';
import { DEFAULT_WEB_URL, WebClient, type WebQuestion } from './web-client.js';

type SeriesFlags = ConnectionFlags & { limit?: string; delete?: true; yes?: true };

const [LISTED_ROWS, DRY_RUN_ROWS] = ['100', '10'];

const LIST: WebQuestion<SeriesList> = {
  method: 'GET',
  path: '/v1/series',
  subject: 'list of series',
  timeoutMs: 120_000,
  isReply: (body): body is JsonObject & SeriesList =>
    typeof body.total === 'number' && Array.isArray(body.series) && body.series.every(isSeries),
};
const DRY_RUN: WebQuestion<{ matched: number }> = {
  ...LIST,
  method: 'DELETE',
  isReply: (body): body is { matched: number } => typeof body.matched === 'number',
};
const REMOVAL: WebQuestion<{ removed: number }> = {
  ...DRY_RUN,
  // A removal waits for the receiver of remote write.
  timeoutMs: 3_600_000,
  isReply: (body): body is { removed: number } => typeof body.removed === 'number',
};

export async function run(args: string[]): Promise<number> {
  const command = new CommandLine('meterd series')
    .description(
      "Lists or deletes a daemon's series that match any of the PromQL selectors.\n" +
        `Quote each for the shell: meterd series 'api_events_total{api=~"Fetch.*",user_id!=""}'`,
    )
    .argument('[SELECTOR...]')
    .option('--url <URL>', "The daemon's web port.", DEFAULT_WEB_URL)
    .option('--limit <N>', `Show at most N series. (default: ${LISTED_ROWS}, or ${DRY_RUN_ROWS} with --delete)`)
    .option('--delete', 'Show what would be deleted. The daemon needs --web.enable-admin-api.')
    .option('--yes', 'With --delete: delete them for good.');
  const flags = withConnectionFlags(command).read<SeriesFlags>(args);
  const selectors = command.args.map(parseSelector);
  if (flags.yes && !flags.delete) command.error('--yes goes with --delete');
  if (flags.yes && flags.limit !== undefined) command.error('--limit does not limit what --yes deletes: leave it out');
  if (flags.delete && selectors.length === 0) command.error('--delete needs a selector');
  if (flags.delete && selectors.some((selector) => new SelectorMatcher(selector).matches(() => undefined))) {
    command.error('to delete, a selector must name a metric, or a label that has to be there, as {user!=""} does');
  }

  const matches = command.args.map((text): [string, string] => ['match[]', text]);
  const queryWith = (...more: [string, string][]): URLSearchParams => new URLSearchParams([...matches, ...more]);
  const client = new WebClient(readConnection(flags));
  try {
    if (flags.yes) print(`Deleted ${(await client.ask(REMOVAL, queryWith())).removed} series.`);
    else if (flags.delete) {
      const { matched } = await client.ask(DRY_RUN, queryWith(['dry_run', 'true']));
      await printSeries(await client.ask(LIST, queryWith(['limit', flags.limit ?? DRY_RUN_ROWS])));
      print(`This would delete ${matched} series.${matched > 0 ? ' Add --yes to do it.' : ''}`);
    } else {
      const { series, total } = await printSeries(
        await client.ask(LIST, queryWith(['limit', flags.limit ?? LISTED_ROWS])),
      );
      if (total === 0) process.stderr.write('No series match.\n');
      else if (series.length < total)
        process.stderr.write(`${series.length} of ${total} series; --limit shows more.\n`);
    }
  } finally {
    client.close();
  }
  return 0;
}

async function printSeries(list: SeriesList): Promise<SeriesList> {
  const rows = list.series.map((series) => [series.type, valueText(series), selectorText(series)]);
  if (rows.length > 0) await printTable(['TYPE', 'VALUE', 'SERIES'], ['VALUE'], rows);
  return list;
}

function valueText({ value, count, sum }: ListedSeries): string {
  return count === undefined ? String(value) : `count=${count} sum=${Number(sum?.toPrecision(7))}`;
}

/** A series is shown as a selector, so that it can be pasted into the next command. */
function selectorText({ metric, labels }: ListedSeries): string {
  const text = labelText(Object.entries(labels));
  return text === '' ? metric : `${metric}{${text}}`;
}

function isSeries(series: unknown): boolean {
  if (!isObject(series) || !isObject(series.labels)) return false;
  const texts = [series.metric, series.type, ...Object.values(series.labels)];
  const numbers = [series.value, series.count, series.sum];
  return (
    texts.every((text) => typeof text === 'string') && numbers.every((number) => typeof (number ?? 0) === 'number')
  );
}
