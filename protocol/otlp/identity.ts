// What tells streams and requests apart. These hashes are stored, so their inputs must never change.
import { createCipheriv, createHash } from 'node:crypto';
import { MAX_KEY_BYTES } from '../model/limits.js';
import { SERVICE_LABEL } from '../model/names.js';
import { Refusal } from '../model/refusal.js';
import type { Label } from '../model/row.js';
import { type Attribute, decodeAttributes, MEMBER_TAG } from './attributes.js';
import { labelNameOf, labelsOf } from './names.js';
import { ByteRange, fieldSet, type WireReader, WireType } from './wire-reader.js';

/**
 * 64 bits of SHA-256. A stream's hash is the exclusive or of those of its resource, its scope and its point, so each can
 * be remembered apart. Among a million streams, two share a hash with a chance of 1 in 37 million.
 */
export interface IdentityHash {
  readonly high: number;
  readonly low: number;
}

export interface OtlpResource {
  readonly hash: IdentityHash;
  /** Empty if the resource names none, or if its labels are too long. */
  readonly service: string;
  /** `service`, and the attributes that the operator has asked for. A refusal holds for all that the resource sends. */
  readonly labels: readonly Label[] | Refusal;
}

export const NOT_UTF8 = new Refusal('bad_encoding', 'a name or an attribute is not valid UTF-8');

const enum ScopeTag {
  Name = (1 << 3) | WireType.Delimited,
  Version = (2 << 3) | WireType.Delimited,
  Attribute = (3 << 3) | WireType.Delimited,
}

const LONG_LABELS = new Refusal('too_large', `the labels of a resource may take ${MAX_KEY_BYTES} bytes at most`);
const SERVICE_KEY = 'service.name';

/** `wanted` has names of labels, as `labelNameOf` gives them. */
export function readResource(wire: WireReader, range: ByteRange, wanted: readonly string[]): OtlpResource {
  const attributes = decodeAttributes(wire, range, MEMBER_TAG);
  const named = attributes.find(({ key }) => key === SERVICE_KEY);
  const kept = wanted.length === 0 ? [] : attributes.filter(({ key }) => wanted.includes(labelNameOf(key)));
  const labels = labelsOf(kept);
  if (named?.text) labels.set(SERVICE_LABEL, named.text);
  const isWellFormed = named?.isWellFormed !== false && kept.every((each) => each.isWellFormed);
  const hash = hashOf(['resource'], attributes);
  if ([...labels].flat().join('').length > MAX_KEY_BYTES) return { hash, service: '', labels: LONG_LABELS };
  return { hash, service: named?.text ?? '', labels: isWellFormed ? [...labels] : NOT_UTF8 };
}

export function hashOfScope(wire: WireReader, range: ByteRange): IdentityHash {
  const [name, version] = [new ByteRange(), new ByteRange()];
  for (wire.at = range.start; wire.at < range.end;) {
    const tag = wire.varint(range.end);
    if (tag === ScopeTag.Name) wire.range(range.end, name);
    else if (tag === ScopeTag.Version) wire.range(range.end, version);
    else wire.skip(tag, range.end, fieldSet(1, 2));
  }
  return hashOf(['scope', wire.text(name), wire.text(version)], decodeAttributes(wire, range, ScopeTag.Attribute));
}

export function hashOfPoint(name: string, unit: string, attributes: readonly Attribute[]): IdentityHash {
  return hashOf(['point', name, unit], attributes);
}

/**
 * `body` is as it was sent, but decompressed. The digest is GMAC's, of 128 bits, at a twentieth of the cost of SHA-256. Its
 * key is no secret: to make a request pass for a repeat one must know its bytes, and could then as well send those.
 */
export function digestOf(body: Buffer): Uint8Array {
  const mac = createCipheriv('aes-128-gcm', Buffer.alloc(16), Buffer.alloc(12)).setAAD(body);
  mac.final();
  return new Uint8Array(mac.getAuthTag());
}

/** The hash is of what the bytes mean, so neither the encoding nor the order of the attributes changes it. */
function hashOf(names: readonly string[], attributes: readonly Attribute[]): IdentityHash {
  let spelled = '';
  for (const name of names) spelled += `${name.length}:${name}`;
  for (const { key, type, text } of attributes) spelled += `${key.length}:${key}${type}:${text.length}:${text}`;
  const digest = createHash('sha256').update(spelled).digest();
  return { high: digest.readInt32BE(0), low: digest.readInt32BE(4) };
}
