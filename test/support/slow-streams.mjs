// The rules for OpenTelemetry's streams, written plainly. Times are in seconds, and points as points.mjs takes them.

const MINUTE = 60;
const WEEK = 7 * 24 * 3600;
const add = (totals, key, amount) => (totals[key] = (totals[key] ?? 0) + amount);
const scaleOf = (point) => (point?.count > point?.zeroCount ? point.scale : 8);
const hasStart = ({ start, time, isDelta }) => !isDelta && start !== 0 && start !== time;

export class SlowStreams {
  /** For how long the daemon has run. */
  uptime = 0;
  /** By name: a gauge's `{ value }`, or the totals of any other series. */
  series = new Map();
  #streams = new Map();
  #forgottenAt = new Map();
  #resources = new Map();
  #digestsAt = new Map();
  #downtimes = [];

  constructor(now, ttl) {
    Object.assign(this, { now, ttl });
  }

  wait(seconds) {
    this.now += seconds;
    this.uptime += seconds;
    for (const [key, stream] of this.#streams) {
      if (stream.life && this.uptime >= stream.heardAt + Math.min(stream.life, this.ttl)) stream.isLive = false;
      const isOnePoint = stream.last.kind === 'Gauge' && !stream.firstTime && stream.interval === 0;
      if (isOnePoint && !stream.isLive) this.#streams.delete(key);
      if (this.uptime < stream.heardAt + this.ttl) continue;
      this.#streams.delete(key);
      for (const known of stream.firstTime ? [key, `${key}@${stream.firstTime}`] : [key])
        this.#forgottenAt.set(known, stream.heardAt + this.ttl);
    }
    for (const [name, { kind }] of this.series) if (kind === 'Level' || kind === 'Gauge') this.#showGauge(name, kind);
  }

  beDown(seconds) {
    this.#downtimes.push([this.now, (this.now += seconds)]);
  }

  /** Returns the outcome that the commit must give. */
  post(points, digest) {
    if (this.uptime <= this.#digestsAt.get(digest) + 10 * MINUTE) return 'duplicate';
    if (digest) this.#digestsAt.set(digest, this.uptime);
    for (const point of points) {
      const { firstAt = this.uptime, lastAt = this.uptime } = this.#resources.get(point.resource) ?? {};
      this.#resources.set(point.resource, {
        firstAt: this.uptime - lastAt < WEEK ? firstAt : this.uptime,
        lastAt: this.uptime,
      });
      if (point.kind === 'Level' || point.kind === 'Gauge') this.#takeGauge(point);
      else this.#takeTotal(point);
    }
    return 'done';
  }

  /** The key under which the point's stream is, or would be made. */
  #keyOf(point) {
    const { resource, name, isDelta, start } = point;
    const id = `${resource} ${name} ${isDelta}`;
    if (!isDelta && this.#streams.has(`${id}@${start}`)) return `${id}@${start}`;
    return hasStart(point) && this.#streams.get(id)?.firstTime !== start ? `${id}@${start}` : id;
  }

  /** A stream that has gone on with a start stays known by that, when a point without one comes again. */
  #branch(key, point) {
    const stream = this.#streams.get(key);
    if (!stream?.firstTime || !hasStart(stream.last) || hasStart(point) || point.time <= stream.last.time) return false;
    this.#streams.set(`${key}@${stream.firstTime}`, { ...stream, firstTime: undefined });
    return true;
  }

  #takeTotal(point) {
    const bounds = point.kind === 'Histogram' ? point.bounds : undefined;
    if (!this.series.has(point.name)) this.series.set(point.name, { kind: point.kind, bounds, scale: 8, totals: {} });
    if (point.isDelta) return this.#grow(point);
    const key = this.#keyOf(point);
    const stream = this.#streams.get(key);
    if (!stream) {
      const firstTime = hasStart(point) ? undefined : point.time;
      this.#streams.set(key, { last: point, heardAt: this.uptime, firstTime });
      const returns = this.uptime < this.#forgottenAt.get(key) + WEEK;
      this.#forgottenAt.delete(key);
      const isOfNewResource = this.uptime - this.#resources.get(point.resource).firstAt < 2 * MINUTE;
      const isOld = !hasStart(point) || this.#uptimeSince(point.start) > 5 * MINUTE;
      return returns || (isOfNewResource && isOld) ? undefined : this.#grow(point);
    }
    if (this.#branch(key, point)) stream.firstTime = point.time;
    stream.heardAt = this.uptime;
    if (point.time <= stream.last.time) return;
    if (!isLower(point, stream.last)) this.#grow(point, stream.last);
    else if (hasStart(point) && this.uptime - (stream.lowerSince ??= this.uptime) < 5 * MINUTE) return;
    else {
      this.#grow(point);
      if (!hasStart(point)) stream.firstTime = point.time;
    }
    Object.assign(stream, { last: point, lowerSince: undefined });
  }

  #grow(point, last) {
    const series = this.series.get(point.name);
    const before = last ? partsOf(last) : {};
    for (const [part, amount] of Object.entries(partsOf(point))) {
      const growth = amount - (before[part] ?? 0);
      if (part === 'sum' || part === 'count' || point.kind === 'Exponential') add(series.totals, part, growth);
      else add(series.totals, series.bounds.find((bound) => bound >= Number(part)) ?? Infinity, growth);
      if (part === 'count' && growth > 0) series.scale = Math.min(series.scale, scaleOf(point), scaleOf(last));
    }
  }

  #takeGauge(point) {
    const key = this.#keyOf(point);
    if (this.#branch(key, point)) this.#streams.delete(key);
    let stream = this.#streams.get(key);
    if (!stream) {
      const firstTime = hasStart(point) ? undefined : point.time;
      this.#streams.set(key, (stream = { last: point, level: 0, life: 5 * MINUTE, interval: 0, firstTime }));
    } else if (point.time > stream.last.time) {
      const covered = point.isDelta && point.start ? point.time - point.start : 0;
      const interval = Math.max(point.time - stream.last.time, this.uptime - stream.heardAt, covered);
      const life = Math.min(2.5 * Math.max(interval, stream.interval), 5 * MINUTE);
      const remembered = Math.max(interval, hasStart(point) ? 0 : Math.min(stream.interval, 5 * MINUTE) - interval);
      Object.assign(stream, { last: point, interval: remembered, life });
    } else if (!point.isDelta) return;
    const level = point.value + (point.isDelta ? stream.level : 0);
    Object.assign(stream, { level, heardAt: this.uptime, isLive: true });
    this.series.set(point.name, { kind: point.kind, value: point.value });
    this.#showGauge(point.name, point.kind);
  }

  #showGauge(name, kind) {
    const live = [...this.#streams.values()].filter(({ isLive, last }) => isLive && last.name === name);
    if (live.length === 0) this.series.delete(name);
    else if (kind === 'Level') this.series.get(name).value = live.reduce((sum, { level }) => sum + level, 0);
  }

  #uptimeSince(time) {
    return this.#downtimes.reduce((left, [from, to]) => left - Math.max(to - Math.max(from, time), 0), this.now - time);
  }
}

/** The sum, the count and the buckets: a histogram's by their bounds, an exponential one's by what was `observed`. */
function partsOf({ kind, value, count, bounds, counts, observed }) {
  const parts = kind === 'Counter' ? { sum: value } : { sum: value, count };
  if (kind === 'Histogram') counts.forEach((each, i) => (parts[bounds[i] ?? Infinity] = each));
  return kind === 'Exponential' ? { ...parts, ...observed } : parts;
}

function isLower(point, last) {
  const [now, before] = [partsOf(point), partsOf(last)];
  if (Object.keys(now).some((part) => part !== 'sum' && now[part] < before[part])) return true;
  // A sum may fall when there are new observations that can be negative.
  const parts = { Summary: ['count'], Histogram: [point.bounds?.[0]], Exponential: [-6, 0] }[point.kind] ?? [];
  return now.sum < before.sum && !parts.some((part) => now[part] > before[part]);
}
