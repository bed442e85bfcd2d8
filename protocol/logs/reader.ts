import { LINE_TOO_LONG, skipPadding, trimmedEnd } from '../lines/line-text.js';
import { compileRegex } from '../mapping/regex.js';
import { RegexPool } from '../mapping/regex-pool.js';
import { MAX_LINE_BYTES } from '../model/limits.js';
import { SERVICE_LABEL } from '../model/names.js';
import type { Refusal } from '../model/refusal.js';
import type { Label } from '../model/row.js';
import type { ServedRequest } from '../request/request.js';
import { BUILT_IN_FORMATS, type BuiltInFormat } from './built-in.js';
import { parseCombined, parseTraefikText } from './combined.js';
import { extractRequest } from './extract.js';
import type { LineFields, FormatSpec, LogFormats } from './format.js';
import { parseJsonFields } from './json-fields.js';
import { parseLogfmt } from './logfmt.js';
import { parseSyslog } from './syslog.js';

type FieldParser = (line: string) => LineFields | undefined;

/** Where Fluent Bit and Vector keep a line that they have not parsed. */
export const ENVELOPE_KEYS = ['log', 'message'];

/** The text of a log line without its padding. Bytes that are not UTF-8 become U+FFFD, so that the request still counts. */
export function decodeLogLine(bytes: Buffer, start = 0, end = bytes.length): string | Refusal {
  if (end - start > MAX_LINE_BYTES) return LINE_TOO_LONG;
  start = skipPadding(bytes, start, end);
  return bytes.toString('utf8', start, trimmedEnd(bytes, start, end));
}

/** Reads the lines of one format. It defines what a log line means. */
export class LogReader {
  private readonly parse: FieldParser;

  constructor(
    readonly format: BuiltInFormat,
    regexes = new RegexPool(),
  ) {
    this.parse = parserOf(format, regexes);
  }

  /**
   * Returns undefined for a line that is to be skipped. `line` is as `decodeLogLine` gives it. The sender's `labels` win
   * over those of the line, and those over the tag of a syslog header.
   */
  read(line: string, labels: readonly Label[] = []): ServedRequest | undefined {
    const { request, tag } = this.readRecord(line, true) ?? {};
    if (!request || (!tag && labels.length === 0)) return request;
    const fromTag: Label[] = tag ? [[SERVICE_LABEL, tag]] : [];
    return { ...request, labels: [...fromTag, ...(request.labels ?? []), ...labels] };
  }

  private readRecord(line: string, mayBeEnvelope: boolean): { request: ServedRequest; tag?: string } | undefined {
    const syslog = parseSyslog(line);
    if (syslog) {
      const request = this.readText(syslog.text, mayBeEnvelope)?.request;
      if (request || syslog.hasPriority) return request && { request, tag: syslog.tag };
    }
    return this.readText(line, mayBeEnvelope);
  }

  private readText(text: string, mayBeEnvelope: boolean): { request: ServedRequest; tag?: string } | undefined {
    const { format } = this;
    const json = parseJsonFields(text);
    const readsJson = format.parser === 'json' || format.parser === 'traefik';
    const own = readsJson && json && extractRequest(format, json);
    if (own) return { request: own };
    const inner =
      json && mayBeEnvelope ? ENVELOPE_KEYS.map(json).find((value) => typeof value === 'string') : undefined;
    const enveloped = inner && this.readRecord(inner.trim(), false);
    if (enveloped) return enveloped;
    const fields = json && readsJson ? undefined : this.parse(text);
    const request = fields && extractRequest(format, fields);
    return request && { request };
  }
}

/** Makes a reader for each format when it is first asked for. */
export class LogReaders {
  private readonly readers = new Map<string, LogReader>();
  private readonly regexes = new RegexPool();

  /** Without `hasDurations`, built-in formats give no duration. */
  constructor(
    readonly formats: LogFormats,
    private readonly hasDurations: boolean,
  ) {}

  get(name: string): LogReader | undefined {
    let reader = this.readers.get(name);
    if (reader) return reader;
    const builtIn = BUILT_IN_FORMATS.find((format) => format.name === name);
    const format = builtIn ?? this.formats.own.find((own) => own.name === name);
    if (!format) return undefined;
    reader = new LogReader(builtIn && !this.hasDurations ? { ...format, duration: undefined } : format, this.regexes);
    this.readers.set(name, reader);
    return reader;
  }
}

/** The parser of a format's lines other than JSON. */
function parserOf({ parser }: FormatSpec, regexes: RegexPool): FieldParser {
  if (typeof parser === 'string') {
    return { json: () => undefined, logfmt: parseLogfmt, combined: parseCombined, traefik: parseTraefikText }[parser];
  }
  const { named } = compileRegex(parser.regex);
  const find = regexes.add(parser.regex);
  return (line) => {
    const captures = find(line);
    return (
      captures &&
      ((name) =>
        named
          .get(name)
          ?.map((group) => captures[group])
          .find((text) => typeof text === 'string'))
    );
  };
}
