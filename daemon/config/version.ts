import { readFileSync } from 'node:fs';
import { join } from 'node:path';

// This file runs from dist/daemon/config.
const manifest = JSON.parse(readFileSync(join(__dirname, '../../../package.json'), 'utf8')) as { version: string };

export const VERSION = manifest.version;
