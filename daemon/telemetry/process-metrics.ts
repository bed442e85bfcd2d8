import { readdirSync, readFileSync } from 'node:fs';
import type { Row } from '../../protocol/model/row.js';
import { metric, START_MS } from './own-metrics.js';

/** The usual `process_*` metrics. Those that the system does not tell are left out. */
export function processRows(): Row[] {
  const { user, system } = process.cpuUsage();
  const all: [name: string, help: string, read: () => number][] = [
    ['process_cpu_seconds_total', 'CPU time of all threads.', () => (user + system) / 1e6],
    ['process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss()],
    [
      'process_virtual_memory_bytes',
      'Address space, most of it never touched.',
      () => 1024 * field('status', /^VmSize:\s*(\d+)/m),
    ],
    ['process_start_time_seconds', 'Unix time of the start.', () => START_MS / 1000],
    // Less the one that reads the folder.
    ['process_open_fds', 'Open file descriptors.', () => readdirSync('/proc/self/fd').length - 1],
    ['process_max_fds', 'Limit on open file descriptors.', maxOpenFiles],
  ];
  return all.flatMap(([name, help, read]) => {
    try {
      return metric(name, help, read());
    } catch {
      return [];
    }
  });
}

/** Node raises the soft limit as far as it may when it starts, so this is the most that the process can have. */
export function openFileLimit(): number {
  try {
    return maxOpenFiles();
  } catch {
    // Systems without /proc have it in Node's diagnostic report, which is slower to make.
    const report = process.report.getReport() as { userLimits?: { open_files?: { soft: number | string } } };
    return Number(report.userLimits?.open_files?.soft) || Infinity;
  }
}

/** Throws where /proc does not give a number. */
function maxOpenFiles(): number {
  return field('limits', /^Max open files\s+(\d+)/m);
}

function field(file: string, pattern: RegExp): number {
  return Number(pattern.exec(readFileSync(`/proc/self/${file}`, 'latin1'))![1]);
}
