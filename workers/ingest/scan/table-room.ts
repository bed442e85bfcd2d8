import { type Budget, Need } from '../../store/budget.js';
import { ScanLimit } from './layout.js';
import type { ScannerCode } from './scanner.js';

/** Memory is granted and counted in these steps. The first is part of what any worker takes. */
const STEP_BYTES = 128 * 1024;
/** Full tables start anew once they have turned away this many lines for each entry that they hold. */
const MISSES_PER_ENTRY = 2;

/**
 * Keeps the scanner's tables within their share of the memory limit, and says when full ones should start anew.
 *
 * That is when the lines that found no room have cost more than it takes to learn all entries again. So what a flood has
 * left behind soon gives way, while tables that hold what is in use are seldom thrown away.
 */
export class TableRoom {
  private readonly limitBytes: number;
  private grantedBytes = STEP_BYTES;
  private chargedBytes = STEP_BYTES;
  private misses = 0;

  constructor(
    private readonly code: ScannerCode,
    private readonly budget: Budget,
  ) {
    this.limitBytes = Math.min(budget.cacheBytes, ScanLimit.TableBytes);
  }

  /** Whether the tables may learn from one more line. */
  hasRoom(): boolean {
    const { code, budget } = this;
    // After a reset, other areas may grow than before, and so take more than was granted.
    if (this.charge() && !budget.allows(Need.Cache)) this.grantedBytes = STEP_BYTES;
    for (const usedBytes = code.usedBytes(); this.grantedBytes <= usedBytes; this.grantedBytes += STEP_BYTES) {
      if (this.grantedBytes + STEP_BYTES > this.limitBytes || !budget.allows(Need.Cache)) return false;
    }
    return code.isClogged() === 0;
  }

  /** Counts a line that found no room. Returns whether the tables should start anew. */
  noteMiss(): boolean {
    return ++this.misses > MISSES_PER_ENTRY * this.code.entryCount();
  }

  /** Call it before the tables are emptied. Their memory stays resident, and so stays counted. */
  noteReset(): void {
    this.charge();
    this.misses = 0;
  }

  /** Returns whether the tables had grown. */
  private charge(): boolean {
    const before = this.chargedBytes;
    for (const bytes = this.code.residentBytes(); this.chargedBytes < bytes; this.chargedBytes += STEP_BYTES) {
      this.budget.chargeCache(STEP_BYTES);
    }
    return this.chargedBytes > before;
  }
}
