import { escapeName } from '../model/names.js';

export interface TagStyles {
  readonly dogstatsd: boolean;
  readonly influxdb: boolean;
  readonly librato: boolean;
  readonly signalfx: boolean;
}

/** Gathers the tags of one StatsD line. */
export class Tags {
  /** By escaped name; the last of two equal tags wins. */
  readonly labels = new Map<string, string>();
  /** Tags that lack a name or a value, as they were written. */
  readonly ignored: string[] = [];

  constructor(private readonly styles: TagStyles) {}

  /** Takes tags in SignalFx, Librato or InfluxDB style, and returns the name without them. */
  takeFromName(name: string): string {
    if (this.styles.signalfx) {
      const open = name.indexOf('[');
      const close = name.indexOf(']');
      if (open >= 0 && close > open) {
        this.take(name.slice(open + 1, close), '=');
        return name.slice(0, open) + name.slice(close + 1);
      }
      if (open >= 0 || close >= 0) {
        this.ignored.push(name.slice(Math.max(open, 0)));
        return name;
      }
    }
    const hash = this.styles.librato ? name.indexOf('#') : -1;
    const comma = this.styles.influxdb ? name.indexOf(',') : -1;
    const end = hash < 0 || comma < 0 ? Math.max(hash, comma) : Math.min(hash, comma);
    if (end < 0) return name;
    this.take(name.slice(end + 1), '=');
    return name.slice(0, end);
  }

  /** Takes DogStatsD tags: what follows `|#`. */
  takeFromField(list: string): void {
    if (this.styles.dogstatsd) this.take(list, ':');
  }

  private take(list: string, separator: '=' | ':'): void {
    for (let start = 0, end: number; start < list.length; start = end + 1) {
      end = list.indexOf(',', start);
      if (end < 0) end = list.length;
      const tag = list.slice(separator === ':' && list[start] === '#' ? start + 1 : start, end);
      const at = tag.indexOf(separator);
      if (at <= 0 || at === tag.length - 1) this.ignored.push(tag);
      else this.labels.set(escapeName(tag.slice(0, at)), tag.slice(at + 1));
    }
  }
}
