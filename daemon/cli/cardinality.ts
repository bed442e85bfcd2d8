import { isObject, type JsonObject } from '../../protocol/api/json-object.js';
import type { CardinalityList, MetricCardinality } from '../../protocol/api/web-port.js';
import { CommandLine } from '../config/command-line.js';
import { type ConnectionFlags, readConnection, withConnectionFlags } from './connection.js';
import { printTable } from './print-table.js';
import { DEFAULT_WEB_URL, WebClient, type WebQuestion } from './web-client.js';

const CARDINALITY: WebQuestion<CardinalityList> = {
  method: 'GET',
  path: '/v1/cardinality',
  subject: 'counts of labels',
  timeoutMs: 120_000,
  isReply: (body): body is JsonObject & CardinalityList =>
    typeof body.total === 'number' && Array.isArray(body.metrics) && body.metrics.every(isMetric),
};

export async function run(args: string[]): Promise<number> {
  const command = new CommandLine('meterd cardinality')
    .description(
      "Shows a daemon's largest metrics, or only METRIC, and how many values each label has.\n" +
        'That includes values which found no room. Large counts are estimates.',
    )
    .argument('[METRIC]')
    .option('--url <URL>', "The daemon's web port.", DEFAULT_WEB_URL)
    .option('--limit <N>', 'At most N metrics.', '10');
  const flags = withConnectionFlags(command).read<ConnectionFlags & { limit: string }>(args);
  const query = new URLSearchParams({ metric: command.args[0] ?? '', limit: flags.limit });
  const client = new WebClient(readConnection(flags));
  const { metrics, total } = await client.ask(CARDINALITY, query).finally(() => client.close());
  const titles = ['METRIC', 'SERIES', 'LIMIT', 'LABEL', 'VALUES', 'EXAMPLES'];
  if (metrics.length > 0) await printTable(titles, ['SERIES', 'LIMIT', 'VALUES'], metrics.flatMap(rowsOf));
  if (total === 0) process.stderr.write(command.args[0] ? 'No metric has that name.\n' : 'No metrics.\n');
  else if (metrics.length < total) process.stderr.write(`${metrics.length} of ${total} metrics; --limit shows more.\n`);
  return 0;
}

/** A row for each label. Only the first names the metric. */
function rowsOf({ metric, series, limit, labels, hasMoreLabels }: MetricCardinality): string[][] {
  const rows = labels.map(({ name, values, examples }) => [name, String(values), examples.join(', ')]);
  if (hasMoreLabels) rows.push(['(and more)', '', '']);
  if (rows.length === 0) rows.push(['-', '', '']);
  return rows.map((row, i) => [...(i === 0 ? [metric, String(series), String(limit)] : ['', '', '']), ...row]);
}

function isMetric(metric: unknown): boolean {
  return (
    isObject(metric) &&
    typeof metric.metric === 'string' &&
    Array.isArray(metric.labels) &&
    metric.labels.every(isLabel)
  );
}

function isLabel(label: unknown): boolean {
  return isObject(label) && typeof label.name === 'string' && Array.isArray(label.examples);
}
