import { createRequire } from 'node:module';

export const VERSION = (createRequire(__filename)('meterd/package.json') as { version: string }).version;
