import { formatChoices } from '../../protocol/logs/built-in.js';
import { FORMAT_KEYS, type FormatSpec, type LogFormats } from '../../protocol/logs/format.js';
import { type LogReader, LogReaders } from '../../protocol/logs/reader.js';
import type { MappingConfig } from '../../protocol/mapping/config.js';
import { Mapper } from '../../protocol/mapping/mapper.js';
import { Refusal } from '../../protocol/model/refusal.js';
import type { LabelRulesConfig } from '../../protocol/relabel/config.js';
import { LabelRules } from '../../protocol/relabel/label-rules.js';
import type { RequestName } from '../../protocol/request/namer.js';
import { MAX_GUESSED_APIS, OTHER_API, type ServedRequest } from '../../protocol/request/request.js';
import { RequestSampler } from '../../protocol/request/sampler.js';
import { lineOptionsOf, requestRulesOf } from '../config/configuration.js';
import type { Settings } from '../config/settings.js';
import { quoted, usageError } from '../config/usage-error.js';
import { RuleTrace } from './explain-rules.js';
import { type Fact, refusalFact, seriesOf } from './explainer.js';

/** Puts into words what the daemon's own reader makes of a log line, as if it were the first. */
export class LogExplainer {
  private readonly reader: LogReader;
  private readonly sampler: RequestSampler;
  private readonly trace: RuleTrace;

  constructor(
    format: string,
    formats: LogFormats,
    settings: Settings,
    mapping: MappingConfig,
    labelRules: LabelRulesConfig,
  ) {
    const [meters, rules] = [lineOptionsOf(settings), requestRulesOf(settings)];
    const reader = new LogReaders(formats, rules.hasDurations).get(format);
    if (!reader) throw usageError(`there is no log format ${quoted(format)}; ${formatChoices(formats)}`);
    this.reader = reader;
    this.trace = new RuleTrace(settings['relabel.config']);
    const traced = new LabelRules(meters, labelRules, this.trace);
    this.sampler = new RequestSampler(meters, rules, new Mapper(mapping), traced, { admit: (_, __, mayAdd) => mayAdd });
  }

  explain(line: string | Refusal): { facts: Fact[]; refused: boolean } {
    if (line instanceof Refusal) return { facts: [refusalFact(line)], refused: true };
    const request = this.reader.read(line);
    if (!request) return { facts: skipFacts(this.reader.format), refused: false };
    this.trace.clear();
    const facts: Fact[] = [['request', describe(request)]];
    const samples = this.sampler.sample(request);
    if (samples instanceof Refusal) return { facts: [...facts, refusalFact(samples)], refused: true };

    const { name, isAdmitted, meter, duration } = samples;
    // The rules have first seen the API that was not admitted.
    if (!isAdmitted) this.trace.takeNext();
    facts.push(['api', sourceOf(name, request)], ...this.trace.takeNext().map((change): Fact => ['relabel', change]));
    facts.push(meter.target ? ['series', seriesOf(meter.target)] : ['dropped', "the rule's action is drop"]);
    if (duration?.target) facts.push(['duration', `${duration.value} s in ${seriesOf(duration.target)}`]);
    return { facts, refused: false };
  }
}

function describe({ api, method, route, path, status, errorName, isAborted, isFailed }: ServedRequest): string {
  const parts = Object.entries({ api, method, route, path, status, error: errorName })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} ${JSON.stringify(value)}`);
  if (isAborted) parts.push('aborted');
  if (isFailed && errorName === undefined) parts.push('failed');
  return parts.join(', ');
}

function sourceOf({ api, standing }: RequestName, request: ServedRequest): string {
  if (standing === 'doubted') {
    return `${OTHER_API} until ${api} has had a status of 2xx or 5xx, unless --events.route names it`;
  }
  if (standing === 'guessed') return `${api}, guessed from the path; a service gets ${MAX_GUESSED_APIS} of these`;
  if (request.api || request.route) return `${api}, as the line names it`;
  return api === OTHER_API ? `${api}, because the path cannot be read` : `${api}, by --events.route`;
}

function skipFacts({ name, parser, fields }: FormatSpec): Fact[] {
  const forms = {
    json: 'a JSON object',
    logfmt: 'key=value pairs',
    combined: '... [TIME] "REQUEST" STATUS ...',
    traefik: '... [TIME] "REQUEST" STATUS ..., or a JSON object',
  };
  const keys = FORMAT_KEYS.filter((key) => fields[key] && key !== 'trace_id' && key !== 'message');
  const places = keys.map((key) => `${key} in ${fields[key]!.join(' or ')}`).join(', ');
  const form = typeof parser === 'string' ? forms[parser] : `a match of ${parser.regex}`;
  return [
    ['skipped', 'it is no finished request, which has an api, or a path or route with an outcome'],
    ['format', `${name} reads ${form}${parser === 'combined' ? '' : `, with ${places}`}`],
  ];
}
