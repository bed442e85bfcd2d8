import type { HealthProblem, HealthReport } from '../../protocol/api/web-port.js';
import { type Clock, systemClock } from '../../protocol/model/clock.js';
import { RecentIncrease, STEP_MS } from './recent-increase.js';

const MAX_DETAIL_LENGTH = 400;

/** A problem as a check reports it. Its message names the cause and the cure, and anyone who may scrape may read it. */
export interface Diagnosis extends HealthProblem {
  /** Text from a file, the system or another server. It must be in the log too, where other readers are sent for it. */
  readonly detail?: string;
}

export type HealthCheck = () => readonly Diagnosis[] | Promise<readonly Diagnosis[]>;

/** The registry of what is costing data now or soon will, which the daemon's parts fill. docs/http-api.md lists the codes. */
export class Health {
  private readonly checks: HealthCheck[] = [];
  private readonly followed: RecentIncrease[] = [];

  constructor(private readonly clock: Clock = systemClock) {
    this.scheduleStep();
  }

  /** Problems are listed in the order in which their checks were registered. */
  register(check: HealthCheck): void {
    this.checks.push(check);
  }

  /** Reads a counter every few seconds from now on, for a check whose problem lasts as long as that grows. */
  follow(total: () => number): RecentIncrease {
    const increase = new RecentIncrease(total);
    this.followed.push(increase);
    return increase;
  }

  /** Only a trusted reader gets details. */
  async read(isTrusted = false): Promise<HealthReport> {
    const found: Diagnosis[] = [];
    for (const check of this.checks) found.push(...(await check()));
    const problems = found.map(({ code, message, detail }) => {
      if (detail === undefined) return { code, message };
      const shown = detail.length > MAX_DETAIL_LENGTH ? `${detail.slice(0, MAX_DETAIL_LENGTH)}…` : detail;
      return { code, message: `${message} ${isTrusted ? `Cause: ${shown}` : "The daemon's log has the cause."}` };
    });
    return { healthy: problems.length === 0, problems };
  }

  private scheduleStep(): void {
    const step = (): void => {
      for (const increase of this.followed) increase.step();
      this.scheduleStep();
    };
    this.clock.after(STEP_MS, step, true);
  }
}

/** Gives `1 line` or `2 lines`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
