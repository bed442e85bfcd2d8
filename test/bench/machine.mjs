import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, release, tmpdir, totalmem } from 'node:os';
import { findProgram } from '../support/programs.mjs';
import { readBufferBytes } from './kernel.mjs';
import { figure, mib } from './report.mjs';

function ask(name, args, pattern) {
  const program = findProgram(name);
  return program && pattern.exec(spawnSync(program, args, { encoding: 'utf8' }).stdout)?.[1];
}

function versionOf(folder) {
  return JSON.parse(readFileSync(new URL(`../../${folder}/package.json`, import.meta.url), 'utf8')).version;
}

/** The hardware and the versions, as a Markdown list. */
export function describeMachine() {
  const versions = {
    meterd: versionOf('.'),
    Node: process.versions.node,
    'prom-client': versionOf('node_modules/prom-client'),
    collectd: ask('collectd', ['-h'], /^collectd (\d[\d.]*\d)/m),
    netdata: ask('netdata', ['-v'], /v(\S+)/),
    cc: ask('cc', ['-dumpversion'], /(\S+)/),
  };
  const named = Object.entries(versions).map(
    ([name, version]) => `${name} ${version ?? 'missing (its rows are skipped)'}`,
  );
  const fileSystem = ask('df', ['--output=fstype', tmpdir()], /\n(\S+)/);
  return [
    `- ${cpus()[0].model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux ${release()}`,
    `- Journal on ${fileSystem}; receive buffers of ${figure(mib(readBufferBytes()))} MiB`,
    `- ${named.join(', ')}`,
  ].join('\n');
}
