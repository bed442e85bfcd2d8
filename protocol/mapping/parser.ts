import { messageOf } from '../model/error.js';
import { MAX_KEY_BYTES } from '../model/limits.js';
import { isReservedLabel } from '../model/names.js';
import { quote, readYaml, type YamlValue } from '../yaml/value.js';
import { type MappingConfig, type Rule, STAT_TYPES } from './config.js';
import { warnOfHiddenRules } from './hidden-rules.js';
import { compileRegex, type Regex } from './regex.js';
import { readDefaultOptions, readRuleOptions, SHAPE_KEYS, type ShapeOptions, shapesOf } from './shapes.js';
import { type ParsedTemplate, parseGlobTemplate, parseRegexTemplate, type Template } from './template.js';

const RULE_KEYS = [
  'match',
  'match_type',
  'match_metric_type',
  'action',
  'name',
  'labels',
  'honor_labels',
  'help',
  'scale',
  'counter_type',
  ...SHAPE_KEYS,
] as const;

const GLOB = /^(?!\d|.*\*\*)[\w*][\w*-]*(?:\.[\w*][\w*-]*)*$/;
const INNER_STAR = /[^.]\*|\*[^.]/;
/** Globs with a star inside a part are tried one by one, where all others are looked up at once. */
const MAX_INNER_STAR_GLOBS = 1000;
const NAME_REFERENCE = /\$\{?\d+\}?/g;
const NAME = /^[a-zA-Z_]\w*$/;

/** The limit for the compiled programs of all regular expressions together. Each worker holds a copy. */
const MAX_PROGRAM_MIB = 32;

/** What the regular expressions that were read so far have left of that limit. */
interface ProgramRoom {
  bytes: number;
}

export interface ParsedMapping {
  readonly config: MappingConfig;
  /** Each warning reads `FILE:LINE: cause`. */
  readonly warnings: string[];
}

/** Reads a statsd_exporter mapping file. Throws a `usage` error, `FILE:LINE: cause`, if it is invalid. */
export function parseMapping(text: string, path: string): ParsedMapping {
  const [root] = readYaml(text, path, 'lenient');
  const { defaults, mappings } = root.mergedFields(['defaults', 'mappings']);
  const fields = defaults.mergedFields(['match_type', 'glob_disable_ordering', ...SHAPE_KEYS], { addUp: false });
  const matchType = readMatchType(fields.match_type) ?? 'glob';
  const options = readDefaultOptions(fields);
  const room = { bytes: MAX_PROGRAM_MIB * 1024 * 1024 };
  const config = {
    rules: mappings.list('a rule').map((rule) => readRule(rule, matchType, options, room)),
    ordered: !fields.glob_disable_ordering.boolean(),
    shapes: shapesOf(options),
  };
  const tooMany = config.rules
    .filter(({ matchType, match }) => matchType === 'glob' && INNER_STAR.test(match))
    .at(MAX_INNER_STAR_GLOBS);
  if (tooMany) throw root.file.error(tooMany.line, `at most ${MAX_INNER_STAR_GLOBS} globs may have a * inside a part`);
  warnOfHiddenRules(config, root.file);
  return { config, warnings: root.file.warnings };
}

function readMatchType(value: YamlValue): Rule['matchType'] | undefined {
  return value.choice(['glob', 'regex'], { '': 'glob' });
}

function readRule(
  value: YamlValue,
  defaultMatchType: Rule['matchType'],
  defaults: ShapeOptions,
  room: ProgramRoom,
): Rule {
  const fields = value.mergedFields(RULE_KEYS);
  const matchType = readMatchType(fields.match_type) ?? defaultMatchType;
  const parseTemplate = matchType === 'glob' ? readGlob(fields.match) : readRegex(fields.match, room);
  const readTemplate = (holder: YamlValue): Template => {
    const { template, dangling } = parseTemplate(holder.text());
    for (const reference of dangling) {
      const advice = /^\$\d+\D/.test(reference)
        ? `; braces end a number, as in \${${parseInt(reference.slice(1))}}`
        : '';
      holder.warn(`${quote(reference)} refers to nothing in the match and is left empty${advice}`);
    }
    return template;
  };
  checkName(fields.name);
  const scale = fields.scale.isSet ? fields.scale.number() : 1;
  if (!Number.isFinite(scale)) fields.scale.fail('scale must be finite');
  const shapes = shapesOf(readRuleOptions(fields, defaults), fields.help.text());
  const countersAreGauges = fields.counter_type.choice(['counter', 'gauge']) === 'gauge';
  return {
    line: value.line,
    match: fields.match.text(),
    matchType,
    matchMetricType: fields.match_metric_type.choice(STAT_TYPES, { timer: 'observer' }),
    drop: fields.action.choice(['map', 'drop'], { '': 'map' }) === 'drop',
    name: readTemplate(fields.name),
    labels: [...fields.labels.mergedEntries().values()].map((label) => [readLabelName(label), readTemplate(label)]),
    honorLabels: fields.honor_labels.boolean(),
    scale,
    shapes: countersAreGauges ? { ...shapes, counter: shapes.gauge } : shapes,
  };
}

/** Checks the glob and returns the parser for the templates that refer to it. */
function readGlob(match: YamlValue): (text: string) => ParsedTemplate {
  const glob = match.text();
  if (glob === '') match.fail('the rule has no match');
  if (glob.length > MAX_KEY_BYTES) match.fail(`a glob may have at most ${MAX_KEY_BYTES} characters`);
  if (!GLOB.test(glob)) {
    match.fail(
      `${quote(glob)} is not a glob: each part between dots is letters, digits, _, - and single stars, ` +
        'and the first starts with a letter, _ or *; for anything else set match_type: regex',
    );
  }
  const stars = glob.split('*').length - 1;
  return (text) => parseGlobTemplate(text, stars);
}

function readRegex(match: YamlValue, room: ProgramRoom): (text: string) => ParsedTemplate {
  const { groups, named, programBytes } = compileOrFail(match);
  room.bytes -= programBytes;
  if (room.bytes < 0) {
    match.fail(
      `the regular expressions up to here take over ${MAX_PROGRAM_MIB} MiB when compiled: ` +
        'use globs where you can, and + or * in place of long repeats such as {1000}',
    );
  }
  return (text) => parseRegexTemplate(text, groups, named);
}

function compileOrFail(match: YamlValue): Regex {
  const source = match.text();
  try {
    return compileRegex(source);
  } catch (error) {
    return match.fail(`${quote(source)} is not a regular expression in Go's syntax: ${messageOf(error).slice(0, 200)}`);
  }
}

function checkName(value: YamlValue): void {
  const name = value.text();
  if (name === '') value.fail('the rule has no name');
  if (!NAME.test(name.replace(NAME_REFERENCE, '_'))) {
    value.fail(
      `${quote(name)} is not a metric name: use letters, _, digits after the start, and references such as \${1}`,
    );
  }
}

function readLabelName(label: YamlValue): string {
  const name = label.key;
  if (!NAME.test(name)) label.fail(`${quote(name)} is not a label name: use letters, _, and digits after the start`);
  if (isReservedLabel(name)) label.warn(`the label ${quote(name)} is reserved, so lines that get it are refused`);
  return name;
}
