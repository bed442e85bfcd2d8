import { readdirSync, readFileSync } from 'node:fs';

/** A process's resident memory and open files, in words. Needs Linux. */
export function footprint(pid) {
  const residentKiB = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))[1];
  return `${(residentKiB / 1024).toFixed(1)} MiB resident, ${readdirSync(`/proc/${pid}/fd`).length} open files`;
}
