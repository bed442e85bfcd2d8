#!/usr/bin/env node
// This import must stay first. An old Node must also be able to parse this file, so its syntax is that of ES2019.
import './node-version.js';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, messageOf, MeterdError } from '../../protocol/model/error.js';
import { suggestion } from '../config/suggestion.js';
import { quoted, usageError } from '../config/usage-error.js';
import { VERSION } from '../config/version.js';
import { COMMANDS } from './commands.js';
import { reportFailure } from './failure.js';

/** How long a daemon that does not start waits for its last log lines to be read. A stalled reader must not keep it alive. */
const STDERR_PATIENCE_MS = 2000;

/** Loads a file of this folder when it is needed. `import()` would start Node's ES module loader, which costs memory. */
function load<Exports = { run(args: string[]): Promise<number> }>(name: string): Exports {
  return createRequire(__filename)(`./${name}.js`) as Exports;
}

async function dispatch(args: string[]): Promise<number> {
  const [first, ...rest] = args;
  if (COMMANDS.has(first)) return load(first).run(rest);
  if (first === 'help') return dispatch([...rest.slice(0, 1), '--help']);
  if (first !== undefined && !/^[-@]/.test(first)) {
    const hint = suggestion(first, [...COMMANDS.keys(), '--help', '--version']);
    throw usageError(`unknown command ${quoted(first)}${hint || '; see meterd --help'}`);
  }
  if (args.some((arg) => ['-h', '--help', '--help-long'].includes(arg))) {
    process.stdout.write(load<{ helpText(): string }>('help').helpText());
  } else if (args.includes('--version')) process.stdout.write(`meterd ${VERSION}\n`);
  else return load('daemon').run(args);
  return 0;
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => (stream.writableLength > 0 ? stream.write('', resolve) : setImmediate(resolve)));
}

async function main(args: string[]): Promise<never> {
  let outputStatus = 0;
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE') {
      outputStatus = outputStatus || reportFailure(new MeterdError('output', `cannot write: ${messageOf(error)}`));
    }
    // `top` would run for ever with nobody reading. Other commands finish, so that their exit status is right.
    if (args[0] === 'top') process.exit(outputStatus);
  });
  // Node exits by itself if a command awaits something that can no longer happen. That must not look like success.
  process.exitCode = 1;
  const status = await dispatch(args).catch(reportFailure);
  await flushed(process.stdout);
  if (COMMANDS.has(args[0])) await flushed(process.stderr);
  else await Promise.race([flushed(process.stderr), sleep(STDERR_PATIENCE_MS)]);
  process.exit(status || outputStatus);
}

void main(process.argv.slice(2));
