import { CommandLine } from '../config/command-line.js';
import { counted } from '../telemetry/health.js';
import { type ConnectionFlags, readConnection, readTimeout, withConnectionFlags } from './connection.js';
import { HEALTH } from './health-report.js';
import { print } from './print.js';
import { DEFAULT_WEB_URL, WebClient } from './web-client.js';

export async function run(args: string[]): Promise<number> {
  const command = new CommandLine('meterd status')
    .description(
      'Lists all that is costing a daemon data now, or soon will.\n' +
        'The exit status is 1 if there is a problem, or the daemon does not answer.',
    )
    .option('--url <URL>', "The daemon's web port.", DEFAULT_WEB_URL)
    .option('--timeout <DURATION>', 'How long to wait for the answer.', '5s');
  const flags = withConnectionFlags(command).read<ConnectionFlags & { timeout: string }>(args);
  const question = { ...HEALTH, timeoutMs: readTimeout(flags.timeout) };
  const client = new WebClient(readConnection(flags));
  try {
    const { healthy, problems } = await client.ask(question, new URLSearchParams());
    print(`meterd at ${client.url} ${healthy ? 'is healthy.' : `has ${counted(problems.length, 'problem')}.`}`);
    for (const { code, message } of problems) print('', `${code}: ${message}`);
    return healthy ? 0 : 1;
  } finally {
    client.close();
  }
}
