// Preload this to import TypeScript. Unlike `--import tsx`, it also works in a thread on Node 20.
import 'tsx/cjs';
import { register } from 'tsx/esm/api';

register();
