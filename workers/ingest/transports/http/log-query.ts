import type { IncomingMessage } from 'node:http';
import { Problem } from '../../../../protocol/api/problem.js';
import { formatChoices } from '../../../../protocol/logs/built-in.js';
import { MAX_LABELS } from '../../../../protocol/model/limits.js';
import { escapeName, isReservedLabel } from '../../../../protocol/model/names.js';
import type { Label } from '../../../../protocol/model/row.js';
import type { LogInput } from '../../log-input.js';
import type { Pipeline } from '../../pipeline.js';

export type LogQuery = Pick<LogInput, 'format' | 'labels'>;

/** Reads `format` and `label`. Returns undefined for a request that holds no log. */
export function logQueryOf(
  request: IncomingMessage,
  query: URLSearchParams,
  pipeline: Pipeline,
  apiLabel: string,
): LogQuery | undefined {
  const format = query.get('format');
  if (format === null) {
    if (query.has('label')) throw new Problem('bad_request', 'label is for logs, and needs a format');
    return undefined;
  }
  pipeline.updateMapping();
  const { readers } = pipeline.logs;
  if (!readers.get(format)) {
    const asked = JSON.stringify(format.slice(0, 100));
    throw new Problem('bad_request', `there is no log format ${asked}; ${formatChoices(readers.formats)}`);
  }
  // This is Fluent Bit's default, of which every line would be skipped.
  if (request.headers['content-type']?.includes('msgpack')) {
    throw new Problem('unsupported_encoding', 'send logs as text or JSON; in Fluent Bit, set "format json_lines"');
  }
  const labels = query.getAll('label').map((text) => readLabel(text, apiLabel));
  if (labels.length > MAX_LABELS - 2) throw new Problem('bad_request', `there may be ${MAX_LABELS - 2} labels at most`);
  return { format, labels };
}

function readLabel(text: string, apiLabel: string): Label {
  const [, written, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (value === undefined) throw new Problem('bad_request', 'a label is written as label=NAME=VALUE, with a value');
  const name = escapeName(written);
  if (name === apiLabel || name === 'error' || isReservedLabel(name)) {
    throw new Problem('bad_request', `a label may not be named ${apiLabel}, error, meterd_overflow or __*`);
  }
  return [name, value];
}
