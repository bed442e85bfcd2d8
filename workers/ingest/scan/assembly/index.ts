// The scanner, in AssemblyScript. `npm run build` compiles it to scan.wasm, and ../scanner.ts loads that.
export { entryCount, isClogged, residentBytes, usedBytes } from './footprint';
export { forgetSeries, learnLabel, learnRoute, learnRouteLabel, learnSeries, reset, study } from './learn';
export { findLogSource, forgetRequest, isWorthLearning, learnRequest } from './logs/requests';
export { scanLog } from './logs/scan';
export { scan } from './scan';
