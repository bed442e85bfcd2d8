/**
 * Turns a member of a set into a whole number below 2^52, which stands for it from then on. The scanner has the same
 * function in workers/ingest/scan/assembly/member.ts, which is why no library's hash is used.
 */
export function hashMember(member: string): number {
  const bytes = Buffer.from(member);
  let [high, low] = [bytes.length, 0x2545f491];
  for (let at = 0; at < bytes.length; at += 4) {
    const word = bytes.readUIntLE(at, Math.min(4, bytes.length - at));
    low = mix(low ^ word);
    high = (Math.imul(high, 0x2c1b3c6d) + low) | 0;
  }
  high = mix(high);
  return (high >>> 12) * 2 ** 32 + (mix(low ^ high) >>> 0);
}

/** Makes each bit of the result depend on each bit of the word. No two words give the same result. */
function mix(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x7feb352d);
  word = Math.imul(word ^ (word >>> 15), 0x846ca68b);
  return word ^ (word >>> 16);
}
