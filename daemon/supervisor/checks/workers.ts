import { KEPT_MINUTES } from '../../telemetry/recent-increase.js';
import { counted, type Diagnosis, type Health, type HealthCheck } from '../../telemetry/health.js';
import type { Pool } from '../pool.js';

export function workerCheck(health: Health, pool: Pick<Pool, 'restarts' | 'isUp' | 'isAnswering'>): HealthCheck {
  const restarts = health.follow(() => pool.restarts.reduce((sum, count) => sum + count, 0));
  return () => {
    const problems: Diagnosis[] = [];
    for (const worker of pool.restarts.keys()) {
      if (pool.isAnswering(worker)) continue;
      const message = pool.isUp(worker)
        ? `Worker ${worker} does not answer, so its sockets are not read. It is replaced after --limits.worker-stall. ` +
          'See whether the machine is short of CPU.'
        : `Worker ${worker} has ended and is being replaced, so its sockets are not read. If this lasts, restart meterd.`;
      problems.push({ code: 'worker_down', message });
    }
    const count = restarts.inLast(KEPT_MINUTES);
    if (count > 0) {
      const message =
        `In the last ${KEPT_MINUTES} minutes the daemon replaced ${counted(count, 'worker')} that died or got stuck, ` +
        'losing the lines in hand. The log says why: report that as a bug, unless the machine ran out of memory or CPU.';
      problems.push({ code: 'worker_restarted', message });
    }
    return problems;
  };
}
