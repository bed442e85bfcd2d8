// The daemon's stats tell only which lines were parsed. This reads the scanner's records to tell the other ways apart.
import { Area, Finding, Found, Told } from '../../../workers/ingest/scan/layout.ts';
import { LogFate, LogFound } from '../../../workers/ingest/scan/logs/layout.ts';

/**
 * Returns counts that follow the scanner from now on: lines whose series it knew, whose key it spelled, or that it refused,
 * and log lines by their fate.
 */
export function countTiers(scanner) {
  const tiers = { known: 0, keyed: 0, refused: 0, counted: 0, guarded: 0, skipped: 0 };
  const { code, words } = scanner;
  const scan = (...args) => {
    const records = code.scan(...args);
    for (let record = 0; record < records; record++) {
      const flags = words[(Area.Records >> 2) + record * Found.Words + Found.Flags];
      if (flags & Finding.Known) tiers.known++;
      else if (flags & Finding.Keyed) tiers.keyed++;
    }
    tiers.refused += scanner.told(Told.RefusedLines);
    return records;
  };
  const scanLog = (...args) => {
    const records = code.scanLog(...args);
    for (let record = 0; record < records; record++) {
      const fate = words[(Area.Records >> 2) + record * LogFound.Words + LogFound.Fate];
      if (fate === LogFate.Counted) tiers.counted++;
      else if (fate === LogFate.Guarded) tiers.guarded++;
      else if (fate === LogFate.Skipped) tiers.skipped++;
    }
    return records;
  };
  scanner.code = { ...code, scan, scanLog };
  return tiers;
}
