import type { CommandLine } from '../../config/command-line.js';
import { quoted, usageError } from '../../config/usage-error.js';
import { type Wrapper, WRAPPERS } from './unwrapper.js';

/** How the lines of the files are to be read. */
export interface LogReading {
  /** The daemon reads logs, so the sender only passes the name on. */
  readonly format: string | undefined;
  /** The format and the labels as parameters of a URL, each after its `&`. */
  readonly query: string;
  readonly wrapper: Wrapper | undefined;
}

export type ReadingFlags = { format?: string; label?: string[]; wrapper?: string };

export function withReadingFlags(command: CommandLine): CommandLine {
  const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  return command
    .option('--format <NAME>', 'Read logs: combined, ecs, pino, caddy, traefik, or a format of --logs.config.')
    .option('--label <NAME=VALUE>', 'Give each request of the logs this label. It repeats.', repeated)
    .option('--wrapper <docker|cri>', "Take a container runtime's wrapping off, and join split lines.");
}

export function readReading({ format, label: labels = [], wrapper: name }: ReadingFlags): LogReading {
  const wrapper = WRAPPERS.find((known) => known === name);
  if (name !== wrapper) throw usageError(`--wrapper takes ${WRAPPERS.join(' or ')}, not ${quoted(name!)}`);
  if (format === '') throw usageError('--format needs a value');
  if (format === undefined && labels.length > 0) throw usageError('--label is for logs, and needs --format');
  const query = new URLSearchParams(format === undefined ? {} : { format });
  for (const label of labels) {
    if (!/^[^=]+=./s.test(label)) throw usageError(`--label takes NAME=VALUE, not ${quoted(label)}`);
    query.append('label', label);
  }
  return { format, query: query.size > 0 ? `&${query.toString()}` : '', wrapper };
}

/** Says that a format has taken none of the lines for a request. `sample` is one of them. */
export function allSkippedWarning(format: string, what: string, sample: Buffer): string {
  const text = sample.toString('utf8', 0, 200).trim();
  return `--format ${format} found no request in ${what}; try a line with meterd explain --format. One is: ${text}`;
}
