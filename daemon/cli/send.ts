import { DEFAULT_URL, resolveOptions } from '../../protocol/client/options.js';
import { messageOf } from '../../protocol/model/error.js';
import { CommandLine } from '../config/command-line.js';
import { usageError } from '../config/usage-error.js';
import { type ConnectionFlags, readConnection, readTimeout, withConnectionFlags } from './connection.js';
import { Input } from './send/input.js';
import { type ReadingFlags, readReading, withReadingFlags } from './send/reading.js';
import { Report } from './send/report.js';
import { Upload } from './send/upload.js';

const DESCRIPTION = `Sends files to a daemon, in order and exactly once. With no FILE, or for -, it reads standard input.
A file holds JSON or StatsD lines, a JSON array of events, or JSON events spread over lines, and may
be gzipped. With --format it is a log, whose requests are counted. Refused lines are named on
standard error; the others still count. The exit status is 1 if any line was refused or not sent.

With --follow it sends what is written to the files from now on, through rotation and restarts,
until it is stopped. A FILE may then be a glob in quotes, and need not exist yet.`;

type SendFlags = ConnectionFlags &
  ReadingFlags & { compression: string; timeout?: string; follow?: true; state?: string; fromStart?: true };

/** Unless `--timeout` is given, a daemon that has never answered is tried only for this long. */
const FIRST_CONTACT_MS = 3000;

export async function run(args: string[]): Promise<number> {
  const command = new CommandLine('meterd send')
    .description(DESCRIPTION)
    .argument('[FILE...]')
    .option('--follow', 'Keep sending the lines that are added. It needs --state.')
    .option('--state <FILE>', 'Where --follow keeps its place in each file.')
    .option('--from-start', 'At the very first start of --follow, send what the files hold already too.')
    .option('--url <URL>', "The daemon's ingestion port.", DEFAULT_URL)
    .option('--compression <none|gzip>', 'How to compress each request.', 'none')
    .option('--timeout <DURATION>', 'How long a batch is tried. (default: 2m, or 3s if the daemon has never answered)');
  const flags = withConnectionFlags(withReadingFlags(command)).read<SendFlags>(args);
  const { compression, timeout } = flags;
  if (compression !== 'none' && compression !== 'gzip') throw usageError('--compression takes none or gzip');
  const reading = readReading(flags);
  const connection = readConnection(flags);
  checkFollowFlags(flags, command.args);
  if (flags.follow) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- a plain send starts faster without it
    const { follow } = require('./send/follow/run.js') as typeof import('./send/follow/run.js');
    const [isFromStart, isGzip] = [flags.fromStart === true, compression === 'gzip'];
    return follow({ paths: command.args, statePath: flags.state!, isFromStart, isGzip, reading, connection });
  }
  const options = resolveOptions({
    maxInFlight: 1,
    compression,
    deliveryTimeoutMs: timeout === undefined ? undefined : readTimeout(timeout),
  });
  const settings = { ...options, endpoints: [{ ...connection, query: reading.query }], tls: connection.tls };
  const paths = command.args.length > 0 ? command.args : ['-'];
  if (paths.indexOf('-') !== paths.lastIndexOf('-')) throw usageError('standard input can be read only once');
  // All files are checked before any is sent. Running the command again after a typo would count some twice.
  const inputs = paths.map((path) => new Input(path, reading));

  const report = new Report(inputs, reading);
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
    report.sent(input);
    return true;
  } catch (error) {
    return report.stopped(input, nextLine, messageOf(signal.aborted ? signal.reason : error));
  }
}

function checkFollowFlags({ follow, state, fromStart, timeout }: SendFlags, paths: readonly string[]): void {
  if (!follow) {
    if (state !== undefined || fromStart) throw usageError('--state and --from-start need --follow');
    return;
  }
  if (!state) throw usageError('--follow needs --state FILE, where it keeps its place');
  if (timeout !== undefined) throw usageError('--follow never gives up, so it takes no --timeout');
  if (paths.length === 0 || paths.some((path) => path === '-' || path === '')) {
    throw usageError('--follow needs files or globs; a pipe is sent as it comes without --follow');
  }
}
