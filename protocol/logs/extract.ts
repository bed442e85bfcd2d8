// From the fields of a line to a request, whichever parser gave them.
import { parseDecimal } from '../model/decimal.js';
import type { Label } from '../model/row.js';
import { parseDuration } from '../model/units.js';
import { isErrorName } from '../request/error-name.js';
import type { ServedRequest } from '../request/request.js';
import { splitRoute } from '../request/route.js';
import type { BuiltInFormat } from './built-in.js';
import type { FieldNames, LineFields, FormatSpec } from './format.js';

/** Also `503.0`, `503 Service Unavailable` and `HTTP 503`. */
const STATUS = /^(?:HTTP\S* )?(\d{1,3})(?:\.0+)?(?![\d.])/;
/** How logs spell a failure in place of a status. */
const FAILED_STATUS = /^(?:err|error|errored|fail|failed|failure)$/i;
/** How logs spell that there was no error. */
const NO_ERROR = /^(?:0|false|null|nil|<nil>|none|undefined|ok|success)$/i;

/** Returns undefined unless the line has an API, or a path or route with an outcome. */
export function extractRequest(format: BuiltInFormat, field: LineFields): ServedRequest | undefined {
  const { fields } = format;
  const ending = format.endingOf?.(field) ?? {};
  if (ending === 'skip') return undefined;
  const api = firstText(field, fields.api);
  const [routeMethod, route] = splitRoute(firstText(field, fields.route));
  const statusText = firstText(field, fields.status);
  const loggedStatus = statusOf(statusText);
  const status = loggedStatus === 0 ? (ending.zeroMeans ?? 0) : loggedStatus;
  const { errorName, hasError } = errorIn(field, fields.error, status);
  const isFailed = hasError || ending.isFailed || FAILED_STATUS.test(statusText ?? '');
  // A path that is empty, or a status that is `-`, still shows that the line tells of a request.
  const hasPath = route !== undefined || fields.path?.some((name) => typeof field(name) === 'string');
  const hasStatus = statusText !== undefined || fields.status?.some((name) => field(name) === '-');
  if (api === undefined && !(hasPath && (hasStatus || isFailed || ending.isAborted))) return undefined;

  const [lineMethod, path] = splitRequestLine(firstText(field, fields.path));
  return {
    api,
    route,
    path,
    method: firstText(field, fields.method) ?? lineMethod ?? routeMethod,
    status,
    errorName,
    isFailed,
    isAborted: ending.isAborted,
    labels: labelsOf(format, field),
    durationSeconds: secondsOf(format, field),
    traceId: firstText(field, fields.trace_id),
    message: firstText(field, fields.message),
  };
}

/** A list gives its first item, as for a header. Empty text and `-` are no values. */
function textOf(value: unknown): string | undefined {
  const item: unknown = Array.isArray(value) ? value[0] : value;
  if (typeof item === 'number' || typeof item === 'boolean') return String(item);
  const text = typeof item === 'string' ? item.trim() : '';
  return text === '' || text === '-' ? undefined : text.toWellFormed();
}

function firstText(field: LineFields, names: FieldNames = []): string | undefined {
  for (const name of names) {
    const text = textOf(field(name));
    if (text !== undefined) return text;
  }
  return undefined;
}

function statusOf(text = ''): number | undefined {
  const digits = STATUS.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** The first field that holds a name gives it. Any other value, but the status once more, only shows a failure. */
function errorIn(
  field: LineFields,
  names: FieldNames = [],
  status?: number,
): { errorName?: string; hasError: boolean } {
  let hasError = false;
  for (const name of names) {
    const value = field(name);
    const text = textOf(value);
    if (text === undefined) hasError ||= typeof value === 'object' && value !== null && Object.keys(value).length > 0;
    else if (NO_ERROR.test(text) || Number(text) === status) continue;
    else if (text !== 'true' && isErrorName(text)) return { errorName: text, hasError: true };
    else hasError = true;
  }
  return { hasError };
}

/** The field of a path may hold the whole of `GET /orders HTTP/1.1`. Its first two words are then taken. */
function splitRequestLine(text: string | undefined): [method: string | undefined, path: string | undefined] {
  if (text === undefined || text[0] === '/' || !text.includes(' ')) return [undefined, text];
  const [method, path] = text.split(/ +/, 2);
  return [method, path];
}

function labelsOf({ labels }: FormatSpec, field: LineFields): Label[] {
  return labels.flatMap(([label, names]): Label[] => {
    const value = firstText(field, names);
    return value === undefined ? [] : [[label, value]];
  });
}

/** A value with a unit of its own, such as `12ms`, goes by that. */
function secondsOf({ duration }: FormatSpec, field: LineFields): number | undefined {
  const text = duration && firstText(field, duration.fields);
  if (!duration || text === undefined || text.length > 64) return undefined;
  const number = parseDecimal(text);
  const seconds = Number.isFinite(number) ? number / duration.unitsPerSecond : (parseDuration(text) ?? NaN) / 1000;
  return seconds >= 0 ? seconds : undefined;
}
