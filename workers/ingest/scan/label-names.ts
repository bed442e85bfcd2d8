// What the scanner is told, once, about each key of a tag that it meets.
import { KINDS } from '../../../protocol/model/kinds/index.js';
import type { KindTraits } from '../../../protocol/model/kinds/traits.js';
import { escapeName, staysInReserve, isReservedLabel, OVERFLOW_LABEL } from '../../../protocol/model/names.js';
import { LabelTrait, PieceKind } from './layout.js';

const ALL_KINDS = Object.values(KINDS);

/** The label that a piece gives whose value follows `key`. It is empty if the parser has a rule of its own for the key. */
export function labelNameOf(piece: PieceKind, key: string, apiLabel: string): string {
  if (piece === PieceKind.Container) return 'container_id';
  if (piece === PieceKind.Api) return apiLabel;
  if (piece === PieceKind.Error) return 'error';
  if (piece === PieceKind.Tag) return escapeName(key.replace(/^#|[:=]$/g, ''));
  if (piece === PieceKind.NameTag) return escapeName(key.slice(0, -1));
  const name = JSON.parse(key.slice(0, key.lastIndexOf(':'))) as string;
  return name === '' || name === 'api' || name === 'error' ? '' : escapeName(name);
}

export function traitsOfLabel(name: string, apiLabel: string): number {
  const reservedFor = ALL_KINDS.filter(({ reservedLabels }) => isReservedLabel(name) || reservedLabels.includes(name));
  return (
    reservedFor.reduce((bits, kind) => bits | bitOfKind(kind), 0) |
    (name === 'error' ? LabelTrait.IsError : 0) |
    (staysInReserve(name, apiLabel) ? LabelTrait.IsIdentity : 0) |
    (name > OVERFLOW_LABEL ? LabelTrait.FollowsOverflow : 0)
  );
}

/** The kind's bit in `LabelTrait.ReservedFor`. */
export function bitOfKind(kind: KindTraits): number {
  return 1 << ALL_KINDS.indexOf(kind);
}
