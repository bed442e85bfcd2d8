import { escapeName } from '../model/names.js';

export interface TagStyles {
  readonly dogstatsd: boolean;
  readonly influxdb: boolean;
  readonly librato: boolean;
  readonly signalfx: boolean;
  readonly graphite?: boolean;
}

/** The settings that decide how a StatsD line is read. */
export interface StatsdSyntax {
  readonly tagStyles: TagStyles;
  /** Whose meaning a line has where statsd_exporter and Datadog's agent differ. The default is `exporter`. */
  readonly dialect?: 'exporter' | 'dogstatsd';
}

/** Datadog's clients add tags with this prefix for their agent's own use. */
const INTERNAL_PREFIX = 'dd.internal.';
const WHOLE_TAG = /^[^=]+=./s;

/** Gathers the tags of one StatsD line. */
export class Tags {
  /** By escaped name; the last of two equal tags wins. */
  readonly labels = new Map<string, string>();
  /** Tags that lack a name or a value, as they were written. */
  readonly ignored: string[] = [];

  constructor(private readonly syntax: StatsdSyntax) {}

  /** Takes tags in SignalFx, Librato, InfluxDB or Graphite style, and returns the name without them. */
  takeFromName(name: string): string {
    const start = this.findStart(name);
    if (start < 0) return name;
    if (!isBracket(name[start])) {
      this.takeList(name.slice(start + 1), name[start] === ';' ? ';' : ',');
      return name.slice(0, start);
    }
    const close = closingBracket(name, start);
    if (close < 0) {
      this.ignored.push(name.slice(start));
      return name;
    }
    this.takeList(name.slice(start + 1, close), ',');
    return name.slice(0, start) + name.slice(close + 1);
  }

  /** Whether the name ends in a list of tags, so that what follows it could be more of the last tag's value. */
  endsInTags(name: string): boolean {
    const start = this.findStart(name);
    return start >= 0 && !isBracket(name[start]);
  }

  /** Takes DogStatsD tags: what follows `|#`. */
  takeFromField(list: string): void {
    if (!this.syntax.tagStyles.dogstatsd) return;
    for (const written of itemsOf(list, ',')) {
      const tag = written[0] === '#' ? written.slice(1) : written;
      if (this.syntax.dialect === 'dogstatsd') this.takeAsDatadog(tag);
      else this.take(tag, tag.indexOf(':'));
    }
  }

  /**
   * Returns where the name's tags start, or a bracket stands that has no partner, or else -1. The style that starts
   * first is the name's only one. Brackets that hold no tag are a part of the name, with all that is in them.
   */
  private findStart(name: string): number {
    const { influxdb, librato, signalfx, graphite } = this.syntax.tagStyles;
    for (let at = 0; at < name.length; at++) {
      const char = name[at];
      if ((char === ',' && influxdb) || (char === '#' && librato) || (char === ';' && graphite)) return at;
      if (!signalfx || !isBracket(char)) continue;
      const close = closingBracket(name, at);
      if (close < 0 || itemsOf(name.slice(at + 1, close), ',').some((item) => WHOLE_TAG.test(item))) return at;
      at = close;
    }
    return -1;
  }

  private takeList(list: string, separator: ',' | ';'): void {
    for (const tag of itemsOf(list, separator)) this.take(tag, tag.indexOf('='));
  }

  private takeAsDatadog(tag: string): void {
    if (tag.startsWith(INTERNAL_PREFIX)) return;
    const nameEnd = tag.search(/[:=]/);
    if (nameEnd < 0 && tag !== '') this.labels.set(escapeName(tag), 'true');
    else this.take(tag, nameEnd);
  }

  private take(tag: string, nameEnd: number): void {
    if (nameEnd <= 0 || nameEnd === tag.length - 1) this.ignored.push(tag);
    else this.labels.set(escapeName(tag.slice(0, nameEnd)), tag.slice(nameEnd + 1));
  }
}

/** A list may end with its separator. */
function itemsOf(list: string, separator: string): string[] {
  const items = list.split(separator);
  if (items.at(-1) === '') items.pop();
  return items;
}

function isBracket(char: string): boolean {
  return char === '[' || char === ']';
}

/** Returns the partner of the bracket at `open`, or -1. If the brackets inside do not pair up, the last one closes. */
function closingBracket(name: string, open: number): number {
  if (name[open] !== '[') return -1;
  let close = -1;
  for (let at = open + 1, depth = 1; at < name.length && depth > 0; at++) {
    if (name[at] === '[') depth++;
    else if (name[at] === ']') [depth, close] = [depth - 1, at];
  }
  return close;
}
