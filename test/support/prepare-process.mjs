// tap's runner preloads this into the process of each test file.
import processOnSpawn from 'process-on-spawn';
import './load-source.mjs';

// tap would inject its loader into every Node program that a test starts. A daemon must run as it does for a user.
processOnSpawn.removeAllListeners();
process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? '').replace(/"?--import=\S+\/@tapjs\/\S+/g, '');
