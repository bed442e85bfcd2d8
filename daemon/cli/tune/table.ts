import { formatSize } from '../../../protocol/model/units.js';
import type { Trial } from './trial.js';

const COLUMNS: Record<string, (trial: Trial) => string> = {
  'batch size': (trial) => formatSize(trial.batchSize),
  'linger ms': (trial) => String(trial.lingerMs),
  'requests/s': (trial) => figure(trial.requestsPerSecond),
  'events/request': (trial) => figure(trial.eventsPerRequest),
  'bytes/request': (trial) => figure(trial.bytesPerRequest),
  'daemon CPU %': (trial) => figure(trial.cpuPercent),
  'p50 ms': (trial) => figure(trial.p50Ms),
  'p99 ms': (trial) => figure(trial.p99Ms),
  'closed by': (trial) => trial.trigger,
};

export const TABLE_HEAD = Object.keys(COLUMNS).join('  ');

export function tableRow(trial: Trial): string {
  const cells = Object.entries(COLUMNS).map(([head, cell]) => cell(trial).padStart(head.length));
  const note = trial.fault ?? (trial.isLoadBusy ? 'the producers were short of CPU' : undefined);
  return cells.join('  ') + (note ? `  (${note})` : '');
}

export function figure(value: number): string {
  return Number.isFinite(value) ? value.toFixed(value < 99.95 ? 1 : 0) : '-';
}
