import { MAX_KEY_BYTES } from '../../protocol/model/limits.js';
import { escapeName, isReservedLabel, isReservedName } from '../../protocol/model/names.js';
import { formatDuration, formatSize, parseDuration, parseSize } from '../../protocol/model/units.js';
import { METER_SOURCES, type MeterSourceChoice } from '../../protocol/otlp/rules.js';
import { isRoutePattern } from '../../protocol/request/route.js';
import { type Address, parseAddress } from './address.js';

/** A value type turns a setting's text into its value, in the same way for a flag, a variable and the file. */
export interface ValueType<T> {
  /** This stands for the value in `--help`. */
  placeholder: string;
  /** This completes the error message "... must be". */
  expected: string;
  /** Returns undefined for text that is not as `expected`. */
  parse(text: string): T | undefined;
  /** If true, values are lists. The setting may be repeated, or be a list in the file, and its lists add up. */
  isList?: boolean;
}

function within(value: number | undefined, min: number, max: number): number | undefined {
  return value !== undefined && value >= min && value <= max ? value : undefined;
}

export const boolean: ValueType<boolean> = {
  placeholder: '',
  expected: 'true or false',
  parse: (text) => (/^(true|yes|on|1)$/i.test(text) ? true : /^(false|no|off|0)$/i.test(text) ? false : undefined),
};

export function integer(min: number, max: number): ValueType<number> {
  return {
    placeholder: 'N',
    expected: `a whole number from ${min} to ${max}`,
    // Helm charts and other templates write a large number as 1e+06.
    parse(text) {
      const value = /^\+?\d+(_\d{3})*(\.\d+)?(e\+?\d+)?$/i.test(text) ? Number(text.replaceAll('_', '')) : NaN;
      // `1.000` is refused, because it means a thousand in much of the world.
      return Number.isInteger(value) && !/\.\d{3}$/.test(text) ? within(value, min, max) : undefined;
    },
  };
}

export function size(minBytes: number, maxBytes: number): ValueType<number> {
  const exact = (bytes: number): string => (bytes > 0 && bytes % 1024 === 0 ? formatSize(bytes) : String(bytes));
  const bytes = integer(minBytes, maxBytes);
  return {
    placeholder: 'SIZE',
    expected: `a size from ${exact(minBytes)} to ${exact(maxBytes)}, written like 1048576 or 16MiB`,
    parse: (text) => (/\d$/.test(text) ? bytes.parse(text) : within(parseSize(text), minBytes, maxBytes)),
  };
}

/** Node runs a timer of 2^31 ms or more at once. */
const MAX_TIMER_MS = 24 * 86_400_000;

/** A duration is rounded up to whole milliseconds, so that a short one never turns into the 0 that means "off". */
export function duration(minMs: number, maxMs = MAX_TIMER_MS): ValueType<number> {
  const range =
    maxMs === Infinity
      ? `of ${formatDuration(minMs)} or more`
      : `from ${formatDuration(minMs)} to ${formatDuration(maxMs)}`;
  return {
    placeholder: 'DURATION',
    expected: `a duration ${range}, written like 5ms or 1m30s`,
    parse(text) {
      const ms = within(parseDuration(text), minMs, maxMs);
      return ms && Math.ceil(ms);
    },
  };
}

export function oneOf<const T extends string>(...choices: T[]): ValueType<T> {
  return {
    placeholder: choices.join('|'),
    expected: `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`,
    parse: (text) => choices.find((choice) => choice === text.toLowerCase()),
  };
}

export const listenAddress: ValueType<Address | null> = {
  placeholder: 'ADDRESS',
  expected: 'an address like :9125, 127.0.0.1:9125 or [::1]:9125, or "" for off',
  parse: (text) => (text === '' ? null : parseAddress(text)),
};

export const logListeners: ValueType<readonly { format: string; address: Address }[]> = {
  placeholder: 'FORMAT=ADDRESS',
  expected: 'a log format and an address, like combined=127.0.0.1:5140',
  isList: true,
  parse(text) {
    const listeners = [];
    for (const item of text.split(/[\s,]+/).filter(Boolean)) {
      const [, format, written = ''] = /^([^=]+)=(.*)$/.exec(item) ?? [];
      const address = parseAddress(written);
      if (!address) return undefined;
      listeners.push({ format, address });
    }
    return listeners;
  },
};

export const targetAddress: ValueType<Address | null> = {
  placeholder: 'ADDRESS',
  expected: 'an address like statsd.example:8125, or "" for off',
  parse(text) {
    if (text === '') return null;
    const address = parseAddress(text);
    return address?.port ? { host: address.host || '127.0.0.1', port: address.port } : undefined;
  },
};

export const path: ValueType<string> = {
  placeholder: 'PATH',
  expected: 'a path',
  parse: (text) => (text.includes('\0') ? undefined : text),
};

/** The kernel's `sun_path` has 108 bytes, with the closing NUL. */
export const socketPath: ValueType<string> = {
  placeholder: 'PATH',
  expected: 'a path of at most 107 bytes',
  parse: (text) => (Buffer.byteLength(text) <= 107 ? path.parse(text) : undefined),
};

export const fileMode: ValueType<number> = {
  placeholder: 'MODE',
  expected: 'permissions in octal, like 660',
  parse: (text) => (/^(0o?)?[0-7]{1,4}$/.test(text) ? parseInt(text.replace('o', ''), 8) : undefined),
};

export const route: ValueType<string> = {
  placeholder: '/PATH',
  expected: 'a URL path like /metrics, outside /-/ and /v1/',
  parse: (text) => (/^\/(?!-\/|v1\/|\/)[\w.~!$&'()*+,;=:@/-]*$/.test(text) ? text : undefined),
};

export const routePatterns: ValueType<readonly string[]> = {
  placeholder: 'PATTERN',
  expected: 'a path like /users/:name or /static/*, with no query, and with a * only at its end',
  isList: true,
  // A path holds no blank, so blanks can part several patterns in one variable.
  parse(text) {
    const patterns = text.split(/\s+/).filter(Boolean);
    return patterns.every(isRoutePattern) ? patterns : undefined;
  },
};

export const meterSources: ValueType<readonly MeterSourceChoice[]> = {
  placeholder: '[SERVICE=]SOURCE',
  expected: 'spans, metrics or none, or that for one service, like shop=metrics',
  isList: true,
  parse(text) {
    const choices = text.split(',').map((choice): MeterSourceChoice | undefined => {
      const [, service = '', source] = /^\s*(?:(\S.*?)\s*=)?\s*(\w+)\s*$/.exec(choice) ?? [];
      const known = METER_SOURCES.find((each) => each === source?.toLowerCase());
      return known && [service, known];
    });
    return choices.every((choice) => choice !== undefined) ? choices : undefined;
  },
};

export const attributeKeys: ValueType<readonly string[]> = {
  placeholder: 'NAME',
  expected: 'names of attributes with commas between them, like service.version,k8s.namespace.name',
  isList: true,
  parse(text) {
    const keys = text.split(',').flatMap((key) => key.trim() || []);
    return keys.every((key) => /^[^\s=]+$/.test(key) && !isReservedLabel(key)) ? keys : undefined;
  },
};

export const url: ValueType<string> = {
  placeholder: 'URL',
  expected: 'a URL that starts with http:// or https://',
  parse: (text) => (text === '' || (/^https?:\/\//i.test(text) && URL.canParse(text)) ? text : undefined),
};

/** The id cannot stand in the host, or a sender could choose the site that a link leads to. */
export const traceUrl: ValueType<string> = {
  placeholder: 'URL',
  expected: 'a URL like https://traces.example/{traceId}, with {traceId} after the host and no password',
  parse(text) {
    // A browser's address bar gives the braces as escapes.
    const template = text.trim().replace(/(\{|%7B)traceId(\}|%7D)/gi, '{traceId}');
    const isValid = /^https?:\/\/[^/\\?#{@\s]+[/?#].*\{traceId\}/i.test(template) && URL.canParse(template);
    return template === '' || isValid ? template : undefined;
  },
};

const NAME_RULE = 'at most 255 letters, digits and _, with no digit first';

function isName(text: string): boolean {
  return text !== '' && text.length <= 255 && escapeName(text) === text;
}

export const metricName: ValueType<string> = {
  placeholder: 'NAME',
  expected: `a metric name (${NAME_RULE}) that is not the daemon's own (meterd_*, process_*)`,
  parse: (text) => (isName(text) && !isReservedName(text) ? text : undefined),
};

/** Accepts any valid label name that is not among `taken`. */
export function labelName(...taken: string[]): ValueType<string> {
  return {
    placeholder: 'NAME',
    expected: `a label name (${NAME_RULE}) other than ${taken.join(', ')}, meterd_overflow and __*`,
    parse: (text) => (isName(text) && !isReservedLabel(text) && !taken.includes(text) ? text : undefined),
  };
}

const addedLabelName = labelName('le', 'quantile');

/** Parses one `NAME=VALUE`. A setting of this type may be repeated, and its labels add up. */
export const labels: ValueType<Record<string, string>> = {
  placeholder: 'NAME=VALUE',
  expected: `NAME=VALUE, with a value and ${addedLabelName.expected}`,
  parse(text) {
    const [, name = '', value] = /^([^=]*)=(.+)$/s.exec(text) ?? [];
    return addedLabelName.parse(name) && Buffer.byteLength(text) <= MAX_KEY_BYTES ? { [name]: value } : undefined;
  },
};

/** Parses names with commas between them. A setting of this type may be repeated, and its names add up. */
export const labelNames: ValueType<readonly string[]> = {
  placeholder: 'NAME',
  expected: 'names of labels with commas between them, like pod,user_id, but not __name__',
  isList: true,
  parse(text) {
    const names = text.split(',').flatMap((name) => name.trim() || []);
    const isValid = (name: string): boolean => /^[\w./-]+$/.test(name) && name.length <= MAX_KEY_BYTES;
    // A tag such as `user.id` may be named as its sender writes it.
    return names.every(isValid) && !names.includes('__name__') ? names.map(escapeName) : undefined;
  },
};
