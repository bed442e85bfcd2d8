// What the readers of StatsD lines give.
import type { StatType } from '../model/shape.js';
import type { Tags } from './tags.js';

export interface StatsdSample {
  readonly type: StatType;
  /** For a set, this is the hash of the member. */
  readonly value: number;
  /** Written with `+` or `-`, in a dialect where that makes a gauge's value a change. */
  readonly signed: boolean;
  readonly inMilliseconds: boolean;
  readonly rate: number;
}

export interface StatsdLine {
  /** The name as it was written, without its tags. */
  readonly name: string;
  readonly tags: Pick<Tags, 'labels' | 'ignored'>;
  readonly samples: StatsdSample[];
  /** Whether the line ends after the fields of its first value, or of its packed values. */
  readonly hasOneType: boolean;
  readonly hasTimestamp: boolean;
}
