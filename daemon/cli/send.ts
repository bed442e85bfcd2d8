import { DEFAULT_URL, resolveOptions } from '../../protocol/client/options.js';
import { messageOf } from '../../protocol/model/error.js';
import { parseDuration } from '../../protocol/model/units.js';
import { CommandLine } from '../config/command-line.js';
import { quoted, usageError } from '../config/usage-error.js';
import { type ConnectionFlags, readConnection, withConnectionFlags } from './connection.js';
import { Input } from './send/input.js';
import { Report } from './send/report.js';
import { Upload } from './send/upload.js';

const DESCRIPTION = `Sends files to a daemon, in order and exactly once. With no FILE, or for -, it reads standard input.
A file holds JSON or StatsD lines, a JSON array of events, or JSON events spread over lines, and may
be gzipped. Refused lines are named on standard error; the others still count.
The exit status is 1 if any line did not.`;

/** Unless `--timeout` is given, a daemon that has never answered is tried only for this long. */
const FIRST_CONTACT_MS = 3000;
const MAX_TIMEOUT_MS = 24 * 3600_000;

export async function run(args: string[]): Promise<number> {
  const command = new CommandLine('meterd send')
    .description(DESCRIPTION)
    .argument('[FILE...]')
    .option('--url <URL>', "The daemon's ingestion port.", DEFAULT_URL)
    .option('--compression <none|gzip>', 'How to compress each request.', 'none')
    .option('--timeout <DURATION>', 'How long a batch is tried. (default: 2m, or 3s if the daemon has never answered)');
  const flags = withConnectionFlags(command).read<ConnectionFlags & { compression: string; timeout?: string }>(args);
  const { compression, timeout } = flags;
  if (compression !== 'none' && compression !== 'gzip') throw usageError('--compression takes none or gzip');
  const connection = readConnection(flags);
  const options = resolveOptions({ maxInFlight: 1, compression, deliveryTimeoutMs: readTimeout(timeout) });
  const settings = { ...options, endpoints: [connection], tls: connection.tls };
  const paths = command.args.length > 0 ? command.args : ['-'];
  if (paths.indexOf('-') !== paths.lastIndexOf('-')) throw usageError('standard input can be read only once');
  // All files are checked before any is sent. Running the command again after a typo would count some twice.
  const inputs = paths.map((path) => new Input(path));

  const report = new Report(inputs);
  const upload = new Upload(settings, report, timeout === undefined ? FIRST_CONTACT_MS : Infinity);
  const interruption = new AbortController();
  const interrupt = (): void => {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    interruption.abort(new Error('interrupted'));
    upload.giveUpWaiting();
  };
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  try {
    for (const input of inputs) if (!(await sendInput(input, upload, report, interruption.signal))) break;
  } finally {
    await upload.close();
  }
  return report.finish();
}

/** Returns whether to go on. Nothing is sent after a batch has failed, so that the user can resume from one place. */
async function sendInput(input: Input, upload: Upload, report: Report, signal: AbortSignal): Promise<boolean> {
  let nextLine = 1;
  try {
    for await (const lines of input.read(signal)) {
      const gap = await upload.send(input, lines, nextLine);
      if (gap) return report.stopped(input, gap.line, gap.message);
      nextLine += lines.count;
      signal.throwIfAborted();
    }
    return true;
  } catch (error) {
    return report.stopped(input, nextLine, messageOf(signal.aborted ? signal.reason : error));
  }
}

function readTimeout(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const timeoutMs = parseDuration(text) ?? 0;
  if (timeoutMs >= 1 && timeoutMs <= MAX_TIMEOUT_MS) return timeoutMs;
  throw usageError(`--timeout takes a duration from 1ms to 1d, such as 30s, not ${quoted(text)}`);
}
