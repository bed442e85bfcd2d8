// Hashes a member of a set, to the very number that protocol/lines/member-hash.ts gives.

/** The member must not be empty. */
export function hashMember(at: usize, end: usize): f64 {
  let high = <u32>(end - at);
  let low: u32 = 0x2545f491;
  for (; at < end; at += 4) {
    const word = load<u32>(at) & (u32.MAX_VALUE >> (32 - 8 * min<u32>(<u32>(end - at), 4)));
    low = mix(low ^ word);
    high = high * 0x2c1b3c6d + low;
  }
  high = mix(high);
  return <f64>(((<i64>(high >> 12)) << 32) | (<i64>mix(low ^ high)));
}

function mix(word: u32): u32 {
  word = (word ^ (word >> 16)) * 0x7feb352d;
  word = (word ^ (word >> 15)) * 0x846ca68b;
  return word ^ (word >> 16);
}
