/** A copy of `source` in which a few bytes are replaced, repeated, zeroed or left out. */
export function mutated(source, random) {
  let bytes = Buffer.from(source);
  const below = (limit) => Math.floor(random() * limit);
  for (let changes = 1 + below(3); changes > 0; changes--) {
    const [at, from] = [below(bytes.length), below(bytes.length)];
    const insert = [Buffer.from([below(256)]), bytes.subarray(from, from + below(40)), Buffer.alloc(below(8))][
      below(3)
    ];
    bytes = Buffer.concat([
      bytes.subarray(0, at),
      insert,
      bytes.subarray(at + (random() < 0.7 ? insert.length : below(20))),
    ]);
  }
  return bytes;
}
