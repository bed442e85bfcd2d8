/** Returns `; did you mean X?` for the candidate that `typed` was most likely meant to be, or '' if none is near. */
export function suggestion(typed: string, candidates: readonly string[], prefix = ''): string {
  const word = simplified(typed.slice(0, 100));
  let best: string | undefined;
  let bestDistance = Math.min(4, Math.ceil(word.length / 4)) + 1;
  for (const candidate of candidates) {
    const distance = editDistance(word, simplified(candidate));
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  // If it is no misspelling, it may be a part of a name, such as `listen-udp`.
  if (word.length >= 3) best ??= candidates.find((candidate) => simplified(candidate).includes(word));
  return best === undefined ? '' : `; did you mean ${prefix}${best}?`;
}

function simplified(name: string): string {
  return name.toLowerCase().replace(/[-_.]/g, '');
}

/** Insertions, deletions, replacements and swaps of neighbours count 1 each. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = (rows[i] = [i]);
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(rows[i - 1][j] + 1, row[j - 1] + 1, rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1]) {
        row[j] = Math.min(row[j], rows[i - 2][j - 2] + 1);
      }
    }
  }
  return rows[a.length][b.length];
}
