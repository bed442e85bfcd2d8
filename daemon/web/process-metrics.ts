import { readdirSync, readFileSync } from 'node:fs';

export const START_MS = Math.round(Date.now() - process.uptime() * 1000);

/** The usual `process_*` metrics, as name, help and value. Those that the system does not tell are left out. */
export function processMetrics(): [name: string, help: string, value: number][] {
  const { user, system } = process.cpuUsage();
  const all: [string, string, () => number][] = [
    ['process_cpu_seconds_total', 'CPU time of all threads.', () => (user + system) / 1e6],
    ['process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss()],
    [
      'process_virtual_memory_bytes',
      'Address space, most of it never touched.',
      () => 1024 * field('status', /^VmSize:\s*(\d+)/m),
    ],
    ['process_start_time_seconds', 'Unix time of the start.', () => START_MS / 1000],
    ['process_open_fds', 'Open file descriptors.', () => readdirSync('/proc/self/fd').length - 1],
    ['process_max_fds', 'Limit on open file descriptors.', () => field('limits', /^Max open files\s+(\d+)/m)],
  ];
  return all.flatMap(([name, help, read]): [string, string, number][] => {
    try {
      return [[name, help, read()]];
    } catch {
      return [];
    }
  });
}

function field(file: string, pattern: RegExp): number {
  return Number(pattern.exec(readFileSync(`/proc/self/${file}`, 'latin1'))![1]);
}
