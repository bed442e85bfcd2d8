// Puts a format and the route patterns into the forms that the scanner reads: see ./layout.ts.
import type { BuiltInFormat } from '../../../../protocol/logs/built-in.js';
import type { FieldNames } from '../../../../protocol/logs/format.js';
import { ENVELOPE_KEYS } from '../../../../protocol/logs/reader.js';
import { parseRoutePattern } from '../../../../protocol/request/route.js';
import { EdgeAt, FieldUse, LogLimit, NodeAt, PatternMark, PlanAt, Reads } from './layout.js';

/** Names that JSON spells without an escape. */
const PLAIN_NAME = /^[ !#-.0-[\]-~]+$/;
const PATTERN_ENDS = {
  here: PatternMark.EndsHere,
  segments: PatternMark.EndsWithSegments,
  anything: PatternMark.EndsWithAnything,
};

interface FieldNode {
  readonly number: number;
  uses: number;
  readonly edges: Map<string, FieldNode>;
}

/** The names of a format's JSON fields. Nodes are numbered as they are first named. */
class FieldTree {
  readonly root: FieldNode = { number: 0, uses: 0, edges: new Map() };
  readonly nodes = new Map<string, FieldNode>();

  nodeOf(name: string): FieldNode {
    let node = this.nodes.get(name);
    if (!node) this.nodes.set(name, (node = { number: this.nodes.size + 1, uses: 0, edges: new Map() }));
    return node;
  }

  use(use: FieldUse, names: FieldNames = []): void {
    for (const name of names) this.nodeOf(name).uses |= use;
  }

  /** Adds the nodes of all prefixes, and an edge for each way to spell a part of a name as one key. */
  link(): void {
    // The loop also reaches the nodes that it adds.
    for (const [name, node] of this.nodes) {
      this.root.edges.set(name, node);
      for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
        this.use(FieldUse.Parent, [name.slice(0, dot)]);
        this.nodeOf(name.slice(0, dot)).edges.set(name.slice(dot + 1), node);
      }
    }
  }
}

/** Returns undefined for a format that only the plain reader can read. */
export function planOf(format: BuiltInFormat): Buffer | undefined {
  const { parser, duration } = format;
  if (parser === 'logfmt' || typeof parser !== 'string') return undefined;
  const tree = new FieldTree();
  if (parser !== 'combined') nameFields(tree, format);
  tree.use(FieldUse.Envelope, ENVELOPE_KEYS);
  const isPlain = (name: string): boolean =>
    PLAIN_NAME.test(name) && name.length <= LogLimit.EdgeTextBytes && !name.split('.').includes('');
  if (![...tree.nodes.keys()].every(isPlain) || tree.nodes.size >= LogLimit.Nodes) return undefined;
  // The scanner takes durations in the order of their nodes, which a path among them would upset.
  if (duration?.fields.some((name) => format.fields.path?.includes(name))) return undefined;
  tree.link();

  const plan = encode([tree.root, ...tree.nodes.values()]);
  plan?.writeDoubleLE(duration?.unitsPerSecond ?? 1, PlanAt.UnitsPerSecond);
  const reads = { json: Reads.Json, combined: Reads.Combined, traefik: Reads.Json | Reads.Combined }[parser];
  plan?.writeUInt32LE(reads | (parser === 'traefik' && duration ? Reads.LastMilliseconds : 0), PlanAt.Reads);
  return plan;
}

function nameFields(tree: FieldTree, format: BuiltInFormat): void {
  const { fields, labels, duration, endingFields, endingMarks, endingPhrases } = format;
  const { api, route, path, method, status, error } = fields;
  tree.use(FieldUse.Path, path);
  tree.use(FieldUse.Duration, duration?.fields);
  for (const names of [api, route, path]) tree.use(FieldUse.Naming, names);
  for (const names of [api, route, method, status, error, endingFields]) tree.use(FieldUse.Value, names);
  for (const [, names] of labels) tree.use(FieldUse.Value, names);
  tree.use(FieldUse.Mark, endingMarks);
  for (const [name, phrases] of Object.entries(endingPhrases ?? {})) {
    tree.use(FieldUse.Phrase, [name]);
    for (const phrase of phrases) tree.nodeOf(name).edges.set(phrase, tree.nodeOf(name));
  }
}

function encode(nodes: readonly FieldNode[]): Buffer | undefined {
  const edgeCount = nodes.reduce((sum, { edges }) => sum + edges.size, 0);
  if (nodes.length > LogLimit.Nodes || edgeCount > LogLimit.Edges) return undefined;
  const plan = Buffer.alloc(PlanAt.Edges + edgeCount * EdgeAt.Bytes);
  let edgeAt: number = PlanAt.Edges;
  for (const { number, uses, edges } of nodes) {
    const nodeAt = PlanAt.Nodes + number * NodeAt.Bytes;
    let filter = 0;
    plan.writeUInt32LE(uses, nodeAt + NodeAt.Uses);
    plan.writeUInt32LE(edgeAt, nodeAt + NodeAt.FirstEdge);
    for (const [text, child] of edges) {
      filter |= 1 << ((text.length + text.charCodeAt(0)) % 32);
      plan.writeUInt32LE(text.length, edgeAt + EdgeAt.Length);
      plan.writeUInt32LE(child.number, edgeAt + EdgeAt.Node);
      plan.write(text, edgeAt + EdgeAt.Text);
      edgeAt += EdgeAt.Bytes;
    }
    plan.writeInt32LE(filter, nodeAt + NodeAt.Filter);
    plan.writeUInt32LE(edgeAt, nodeAt + NodeAt.EdgesEnd);
  }
  return plan;
}

/** Each pattern starts with its length in two bytes, and a length of 0 ends the list. Returns undefined if it is too long. */
export function patternsOf(routes: readonly string[]): Buffer | undefined {
  const patterns = routes.map((route) => {
    const { segments, end } = parseRoutePattern(route);
    const parts = segments.map((text) => (text === undefined ? [PatternMark.Parameter] : [...Buffer.from(text)]));
    const bytes = parts.flatMap((part, index) => (index === 0 ? part : [...Buffer.from('/'), ...part]));
    const pattern = Buffer.from([0, 0, ...bytes, PATTERN_ENDS[end]]);
    pattern.writeUInt16LE(pattern.length);
    return pattern;
  });
  const list = Buffer.concat([...patterns, Buffer.alloc(2)]);
  return list.length <= LogLimit.PatternBytes ? list : undefined;
}
