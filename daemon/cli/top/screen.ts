import { messageOf } from '../../../protocol/model/error.js';
import { printable } from '../../../protocol/model/printable.js';
import { SORTS } from '../../meters/meter-list.js';
import { activityLines, problemLines } from './overview.js';
import type { MeterReader, TopReading } from './reader.js';
import { fitted, meterTable, type WidthOf } from './table.js';

const MIN_PAUSE_MS = 2000;
const MAX_PAUSE_MS = 30_000;
/** The pause is this many times what an answer took, so that watching costs a large daemon little. */
const PAUSE_FACTOR = 10;
/** An answer that takes this long, and as long as the pause before it, makes the screen say that it is stale. */
const LATE_MS = 3000;
/** Above the meters always stand the summary, a line for the keys or an error, and the table's heading. */
const HEADER_LINES = 3;
const MAX_PROBLEM_LINES = 3;
/** `ENTER` switches to the terminal's alternate screen and turns off the cursor and wrapping. `LEAVE` undoes it. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const QUIT_KEYS = ['q', 'Q', '\x03', '\x04'];
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Shows the live table. It keeps running while the daemon restarts, and restores the terminal at the end. */
export class Screen {
  private list: TopReading = { meters: [], total: 0, since: '' };
  private trouble: string | undefined;
  private hasQuit = false;
  /** A key or a resize has changed the query since the latest request, so the next is sent without a pause. */
  private isOutdated = false;
  private wake = (): void => {};

  constructor(
    private readonly reader: MeterReader,
    private readonly query: URLSearchParams,
    private readonly widthOf: WidthOf,
  ) {}

  /** Returns when the user quits. Only a failure of the first request is thrown. */
  async run(): Promise<void> {
    const { stdin, stdout } = process;
    this.list = await this.read();
    const leave = (): void => void stdout.write(LEAVE);
    const quit = (): void => this.press('q');
    stdout.write(ENTER);
    process.once('exit', leave);
    for (const signal of SIGNALS) process.once(signal, quit);
    stdout.on('resize', () => this.refreshSoon());
    if (stdin.isTTY) {
      stdin.setRawMode(true).setEncoding('utf8');
      stdin.on('data', (keys: string) => [...keys].forEach((key) => this.press(key)));
    }
    try {
      await this.watch();
    } finally {
      if (stdin.isTTY) stdin.setRawMode(false).pause();
      process.off('exit', leave);
      leave();
    }
  }

  private async watch(): Promise<void> {
    let pauseMs = MIN_PAUSE_MS;
    while (!this.hasQuit) {
      this.draw();
      if (!this.isOutdated) await this.pause(pauseMs);
      if (this.hasQuit) return;
      this.isOutdated = false;
      const startMs = performance.now();
      const lateness = setTimeout(() => this.noteLate(), Math.max(LATE_MS, pauseMs));
      try {
        this.list = await this.read();
        this.trouble = undefined;
        pauseMs = Math.min(Math.max(PAUSE_FACTOR * (performance.now() - startMs), MIN_PAUSE_MS), MAX_PAUSE_MS);
      } catch (error) {
        this.trouble = messageOf(error);
        pauseMs = MIN_PAUSE_MS;
      }
      clearTimeout(lateness);
    }
  }

  private noteLate(): void {
    this.trouble ??= 'the daemon does not answer';
    this.draw();
  }

  /** Waits for `ms`, or until `wake` is called. */
  private async pause(ms: number): Promise<void> {
    const woken = new Promise<void>((resolve) => (this.wake = resolve));
    const timer = setTimeout(this.wake, ms);
    await woken;
    clearTimeout(timer);
  }

  private read(): Promise<TopReading> {
    const query = new URLSearchParams(this.query);
    if (!query.has('limit')) query.set('limit', String(roomForMeters()));
    return this.reader.read(query);
  }

  private press(key: string): void {
    const { query } = this;
    if (key === 'e') query.set('errorsOnly', String(query.get('errorsOnly') !== 'true'));
    else if (key === 'n') query.set('sort', query.get('sort') === 'firstSeen' ? SORTS[0] : 'firstSeen');
    else if (key === 's') {
      query.set('sort', SORTS[(SORTS.findIndex((s) => s === query.get('sort')) + 1) % SORTS.length]);
    } else if (QUIT_KEYS.includes(key)) {
      this.hasQuit = true;
      this.reader.close();
    } else return;
    this.refreshSoon();
  }

  private refreshSoon(): void {
    this.isOutdated = true;
    this.wake();
  }

  /** The lines between the keys and the table. */
  private notes(): { text: string; isBold: boolean }[] {
    const { overview } = this.list;
    if (!overview) return [];
    const problems = problemLines(overview);
    if (problems.length > MAX_PROBLEM_LINES) {
      const rest = problems.splice(MAX_PROBLEM_LINES - 1);
      problems.push(`${rest.length} more problems: meterd status lists them.`);
    }
    return [...problems, ...activityLines(overview)].map((text, i) => ({ text, isBold: i < problems.length }));
  }

  private draw(): void {
    const width = process.stdout.columns || 80;
    const { overview } = this.list;
    // On a very low terminal the meters come first.
    const notes = this.notes().slice(0, roomForMeters() >> 1);
    const meters = this.list.meters.slice(0, roomForMeters() - notes.length);
    const search = this.query.get('search');
    const summary = [
      this.reader.url,
      `${meters.length} of ${this.list.total} ${this.query.get('errorsOnly') === 'true' ? 'error meters' : 'meters'}`,
      ...(search ? [`with "${search}"`] : []),
      `by ${this.query.get('sort')}`,
      ...(overview?.health.healthy && !this.trouble ? ['healthy'] : []),
    ];
    const hint = this.trouble ? `STALE: ${this.trouble}` : 'q quit   s next order   n newest first   e errors only';
    const [heading, ...rows] = meterTable({ meters, overview }, this.widthOf, width);
    const lines = [
      fitted(printable(summary.join('  ')), width, this.widthOf),
      `\x1b[${this.trouble ? 1 : 2}m${fitted(hint, width, this.widthOf)}\x1b[m`,
      ...notes.map(({ text, isBold }) => `\x1b[${+isBold}m${fitted(printable(text), width, this.widthOf)}\x1b[m`),
      `\x1b[7m${heading.padEnd(width)}\x1b[m`,
      ...rows,
    ];
    // A line is erased before it is written. After a full line the cursor is on its last cell, which erasing would hit.
    const below = `\x1b[${lines.length};1H\x1b[J`;
    process.stdout.write(`${below}\x1b[H${lines.map((line) => `\x1b[K${line}`).join('\r\n')}`);
  }
}

function roomForMeters(): number {
  return Math.max((process.stdout.rows || 24) - HEADER_LINES, 1);
}
