const WINDOW_MS = 10_000;
export const LINES_PER_MESSAGE = 20;
export const MAX_MESSAGES = 128;

interface MessageCount {
  level: string;
  /** It is undefined in the count that a level's messages share once `MAX_MESSAGES` texts are tracked. */
  message: string | undefined;
  count: number;
}

/** Gives each message text its own allowance of lines in a window, so that a flood of one hides no other. */
export class RateLimit {
  private readonly tallies = new Map<string, MessageCount>();
  private timer: NodeJS.Timeout | undefined;

  /** `onLeftOut` is called at the end of a window for each message that went over. */
  constructor(
    private readonly onLeftOut: (level: string, message: string | undefined, count: number) => void,
    private readonly windowMs = WINDOW_MS,
  ) {}

  admits(level: string, message: string): boolean {
    this.timer ??= setTimeout(() => this.endWindow(), this.windowMs).unref();
    const ownKey = `${level} ${message}`;
    const hasRoom = this.tallies.size < MAX_MESSAGES || this.tallies.has(ownKey);
    const key = hasRoom ? ownKey : level;
    let tally = this.tallies.get(key);
    if (!tally) this.tallies.set(key, (tally = { level, message: hasRoom ? message : undefined, count: 0 }));
    return ++tally.count <= LINES_PER_MESSAGE;
  }

  endWindow(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const { level, message, count } of this.tallies.values()) {
      if (count > LINES_PER_MESSAGE) this.onLeftOut(level, message, count - LINES_PER_MESSAGE);
    }
    this.tallies.clear();
  }
}
