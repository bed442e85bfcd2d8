/** Lets the journal's reader read a segment that is in memory. */
export function sourceOf(bytes) {
  return { sizeBytes: bytes.length, read: (target, position) => void bytes.copy(target, 0, position) };
}
