import { basename, dirname, join } from 'node:path';
import { run } from './tools.mjs';

/** Packs the tree with GNU tar, in a way that leaves no trace of the builder or the hour. Returns the archive's path. */
export async function buildTarball({ epochSeconds }, tree, stage) {
  const archive = join(stage, `${basename(tree)}.tar.gz`);
  await run('tar', [
    ...['--create', '--file', archive, '--format=gnu', '--use-compress-program=gzip --no-name'],
    ...['--sort=name', `--mtime=@${epochSeconds}`, '--owner=0', '--group=0', '--numeric-owner', '--hard-dereference'],
    ...['--directory', dirname(tree), basename(tree)],
  ]);
  return archive;
}
