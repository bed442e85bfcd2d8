import t from 'tap';
import { BufferPool } from '../../../daemon/commit/buffer-pool.ts';

const KiB = 1024;

/** Writes this many bytes to a buffer of the pool, and returns the memory that it began with. */
function use(pool, sizeBytes) {
  const buffer = pool.acquire();
  buffer.append(Buffer.alloc(sizeBytes));
  pool.release(buffer);
  return buffer.origin;
}

const stateOf = ({ sizeBytes, skips }) => [sizeBytes / KiB, skips];

t.test('a buffer starts at 512 KiB, and is used again, empty', async (t) => {
  const pool = new BufferPool(() => 1_048_588);
  t.same(stateOf(pool), [0, 0]);
  t.equal(use(pool, 100), use(pool, 512 * KiB));
  t.same(stateOf(pool), [512, 0]);
  t.equal(pool.acquire().length, 0);
  t.same(stateOf(pool), [0, 0], 'one in use is not held');
});

t.test('a buffer that grew is kept up to the very limit', async (t) => {
  const pool = new BufferPool(() => 1024 * KiB);
  use(pool, 512 * KiB + 1);
  t.same(stateOf(pool), [1024, 0]);
});

t.test('one above the limit is dropped, and the one that it grew from is kept', async (t) => {
  const pool = new BufferPool(() => 1024 * KiB - 1);
  const origin = use(pool, 512 * KiB + 1);
  t.same(stateOf(pool), [512, 1]);
  t.equal(use(pool, 1), origin);
});

t.test('a lowered limit acts at the next release, also on the buffer that was grown from', async (t) => {
  for (const nextBytes of [1, 3000 * KiB]) {
    let limitBytes = 4096 * KiB;
    const pool = new BufferPool(() => limitBytes);
    use(pool, 2048 * KiB);
    limitBytes = 600 * KiB;
    t.same(stateOf(pool), [2048, 0]);
    use(pool, nextBytes);
    t.same(stateOf(pool), [0, 1]);
    use(pool, 1);
    t.same(stateOf(pool), [512, 1]);
  }
});
