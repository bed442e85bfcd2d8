import { once } from 'node:events';
import { decodeLine } from '../../protocol/lines/line-text.js';
import { type Form, Reframer } from '../../protocol/lines/reframer.js';
import { decodeLogLine } from '../../protocol/logs/reader.js';
import { SettingsCommandLine } from '../config/flags.js';
import { loadLabelRules } from '../config/label-rules.js';
import { loadLogFormats } from '../config/log-formats.js';
import { loadMapping } from '../config/mapping-file.js';
import { resolveSettings } from '../config/settings.js';
import { usageError } from '../config/usage-error.js';
import { LogExplainer } from './explain-log.js';
import { Explainer } from './explainer.js';
import { eachLine, LineCutter } from './line-cutter.js';
import { print, warn } from './print.js';

const DESCRIPTION = `Shows what each StatsD or JSON line becomes, or why it is refused. With no LINE, or for -, it
reads stdin. It takes the daemon's flags, variables and config file (see meterd --help),
and needs no running daemon.

  meterd explain --statsd.mapping-config=mapping.yml 'checkout.pay.failed:1|c|#region:eu'
  tail -n 5 access.log | meterd explain --format combined

Input is judged as UDP and TCP read it, which take no JSON array and no JSON spread over lines.
Each line is judged alone: conflicts with stored metrics, and series limits, show only in a daemon's
/v1/rejects. The exit status is 1 if a line would be refused.`;

const SHOWN_BYTES = 1024;
const ONLY_IN_BODIES = 'works over HTTP and in meterd send (see --as-body), but not over UDP, TCP or the Unix socket';
const FORM_REFUSALS: Record<Form, string | undefined> = {
  lines: undefined,
  array: `a JSON array ${ONLY_IN_BODIES}`,
  objects: `JSON spread over lines ${ONLY_IN_BODIES}`,
};

export async function run(args: string[]): Promise<number> {
  const command = new SettingsCommandLine('meterd explain').description(DESCRIPTION).argument('[LINE...]');
  command.option('--as-body', 'Judge the input as an HTTP body, or a file for meterd send.');
  command.option('--format <NAME>', 'Read the lines as a log of this format, built in or from --logs.config.');
  // A metric's name may start with `-` or `@`, like a flag or a file of flags. Only a line has a `|` in it,
  // and only a log line a blank after a single `-`.
  command.patterns = { flag: /^(--|-[^| ]+$)/, file: /^@[^|]+$/ };
  const { asBody, format } = command.read<{ asBody?: boolean; format?: string }>(args);
  const inputs = command.args;
  const { settings } = resolveSettings(command.given);
  const { config, warnings } = loadMapping(settings['statsd.mapping-config']);
  const labelRules = loadLabelRules(settings);
  for (const warning of [...warnings, ...labelRules.warnings]) warn(warning);
  if (inputs.length === 0 && !process.stdin.isTTY) inputs.push('-');

  const explainer =
    format === undefined
      ? new Explainer(settings, config, labelRules.config)
      : new LogExplainer(format, loadLogFormats(settings), settings, config, labelRules.config);
  let status: number | undefined;
  for (const input of inputs) {
    const reframer = new Reframer();
    for await (const bytes of linesOf(input === '-' ? process.stdin : [Buffer.from(input)], reframer)) {
      const line = format === undefined ? decodeLine(bytes) : decodeLogLine(bytes);
      if (line === '') continue;
      const { facts, refused } = explainer.explain(line);
      const formRefusal = asBody || format !== undefined ? undefined : FORM_REFUSALS[reframer.form!];
      if (formRefusal) facts.push(['refused', formRefusal]);
      const heading = bytes.toString('utf8', 0, SHOWN_BYTES).trim() + (bytes.length > SHOWN_BYTES ? '...' : '');
      const rows = [heading, ...facts.map(([topic, text]) => `  ${topic.padEnd(9)}${text}`)];
      print(...(status === undefined ? [] : ['']), ...rows);
      await drained();
      status = refused || formRefusal ? 1 : (status ?? 0);
    }
    // These two come from how a sample was saved, and say little about its sender, so they only get a warning.
    if (!asBody && reframer.encoding !== 'UTF-8') warn(`UTF-16 ${ONLY_IN_BODIES}`);
    if (!asBody && reframer.returnEndsLines) warn(`CR alone as the end of a line ${ONLY_IN_BODIES}`);
  }
  if (status === undefined) {
    throw usageError("explain needs a line, such as 'jobs.done:1|c', as an argument or on stdin");
  }
  return status;
}

async function* linesOf(chunks: AsyncIterable<Buffer> | Iterable<Buffer>, reframer: Reframer): AsyncGenerator<Buffer> {
  const cutter = new LineCutter();
  for await (const chunk of chunks) yield* eachLine(cutter.push(reframer.push(chunk)).bytes);
  yield* eachLine(cutter.end(reframer.end()).bytes);
}

/** Waits for a slow reader of the output. If the reader has gone, the work goes on, to get the exit status right. */
async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain').catch(() => {});
}
