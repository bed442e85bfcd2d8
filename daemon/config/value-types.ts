import { MAX_KEY_BYTES } from '../../protocol/model/limits.js';
import { escapeName, isReservedLabel, isReservedName } from '../../protocol/model/names.js';
import { formatDuration, formatSize, parseDuration, parseSize } from '../../protocol/model/units.js';
import { type Address, parseAddress } from './address.js';

/** A value type turns a setting's text into its value, in the same way for a flag, a variable and the file. */
export interface ValueType<T> {
  /** This stands for the value in `--help`. */
  placeholder: string;
  /** This completes the error message "... must be". */
  expected: string;
  /** Returns undefined for text that is not as `expected`. */
  parse(text: string): T | undefined;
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

export const url: ValueType<string> = {
  placeholder: 'URL',
  expected: 'a URL that starts with http:// or https://',
  parse: (text) => (text === '' || (/^https?:\/\//i.test(text) && URL.canParse(text)) ? text : undefined),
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
