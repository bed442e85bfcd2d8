import { RegexPool } from '../mapping/regex-pool.js';
import type { Label } from '../model/row.js';
import { anchored } from './pattern.js';
import { type Condition, NAME_LABEL, type Selector } from './selector.js';

interface LabelTest {
  readonly label: string;
  readonly accepts: (value: string) => boolean;
}

/** Tells which series a selector selects. */
export class SelectorMatcher {
  private readonly nameTests: LabelTest[];
  private readonly labelTests: LabelTest[];

  /** Matchers that are given one `pool` share its limit on memory. */
  constructor(selector: Selector, pool: RegexPool = new RegexPool()) {
    const tests = selector.map((condition) => ({ label: condition.label, accepts: testOf(condition, pool) }));
    this.nameTests = tests.filter(({ label }) => label === NAME_LABEL);
    this.labelTests = tests.filter(({ label }) => label !== NAME_LABEL);
  }

  /** If false, the name alone decides. */
  get needsLabels(): boolean {
    return this.labelTests.length > 0;
  }

  /** `valueOf` gives the value of a label, `__name__` included, or undefined if the series lacks it. */
  matches(valueOf: (label: string) => string | undefined): boolean {
    const passes = ({ label, accepts }: LabelTest): boolean => accepts(valueOf(label) ?? '');
    return this.nameTests.every(passes) && this.labelTests.every(passes);
  }

  /** The half of `matches` that all series of a metric share. */
  matchesName(name: string): boolean {
    return this.nameTests.every(({ accepts }) => accepts(name));
  }

  /** The other half. */
  matchesLabels(labels: readonly Label[]): boolean {
    return this.labelTests.every(({ label, accepts }) => accepts(labels.find(([name]) => name === label)?.[1] ?? ''));
  }
}

function testOf({ operator, value }: Condition, pool: RegexPool): (value: string) => boolean {
  const isWanted = !operator.startsWith('!');
  if (!operator.endsWith('~')) return (text) => (text === value) === isWanted;
  // The two commonest expressions need no engine.
  if (value === '.*') return () => isWanted;
  if (value === '.+') return (text) => (text !== '') === isWanted;
  const find = pool.add(anchored(value));
  return (text) => (find(text) !== undefined) === isWanted;
}
