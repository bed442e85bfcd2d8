// Completes a line's record with where the line goes, as far as the tables tell.
import { Area, Finding, ScanLimit, Verdict } from '../layout';
import { isUtf8 } from './bytes';
import { cutLine, skipPadding } from './cut';
import { cutDropped } from './dropped';
import { MAX_WRITTEN_BYTES, writeKeys } from './key';
import { gatherLabels, labels } from './labels';
import { CutLine, CutPiece, PIECE_BYTES } from './line';
import { applyRouteLabels, findRoute, firstKeyHint } from './route';
import { wasSeen } from './seen';
import { findSeries, hashLine, isGuessRight } from './series';
import { settings } from './settings';
import { seriesIndex, shortcutIndex, TableEntry } from './table';
import { isSeriesOfUsual } from './usual';

const PIECES = memory.data(PIECE_BYTES * (ScanLimit.Pieces + 1), 16);
/** A set's member may look like many packed values, which the cutter reads before it comes to the type. */
const VALUES = memory.data(8 * ScanLimit.LineValues, 8);
/** The shortcut saves about this many times what it costs a line that does not take it. */
const GAIN_OF_USUAL = 3;
const MAX_CREDIT = 64;
/** Without credit it is still tried on one group in so many. */
const GROUPS_PER_TRY = 16;

/** Whether the shortcut for usual lines is worth a try. It is not while most lines have their tags in a new order. */
export function triesUsual(): bool {
  return settings.usualCredit > 0 || ++settings.groups % GROUPS_PER_TRY == 0;
}

export function noteUsual(hits: i32, misses: i32): void {
  settings.usualCredit = min(max(settings.usualCredit + GAIN_OF_USUAL * hits - misses, 0), MAX_CREDIT);
}

/** For a line that was cut. Returns its series, if that is known. */
export function identify(line: CutLine): TableEntry | null {
  if (line.flags & Finding.WantsKeys) return null;
  const series: TableEntry | null = isGuessRight(line, line.guess) ? line.guess : findSeries(line);
  if (series && line.followSeries(series)) return series;
  if (settings.keyAt + MAX_WRITTEN_BYTES <= <usize>Area.KeySeeds) identifyByKey(line);
  return null;
}

/** For a line that looked usual, but whose shortcut led nowhere. It has one value, which its record holds. */
export function identifyUsual(line: CutLine): void {
  const usualHash = line.hash;
  const textAt = skipPadding(line.start);
  line.name = changetype<CutPiece>(PIECES);
  line.valuesAt = VALUES;
  const verdict = isUtf8(textAt, line.end) ? cutLine(line, textAt, line.end) : Verdict.BadEncoding;
  line.valuesAt = line.ownValue;
  if (verdict != Verdict.Cut) return line.giveUp(verdict);
  cutDropped(line);
  hashLine(line);
  line.guess = seriesIndex.guess(line.hash);
  const series = identify(line);
  if (!series || !isSeriesOfUsual(line, series)) return noteUsual(0, 1);
  if (line.tagsAt != 0) shortcutIndex.linkNear(series, usualHash);
  noteUsual(1, 0);
}

/** Spells the line's labels, for the worker to look up. */
function identifyByKey(line: CutLine): void {
  const route = findRoute(line);
  if (route && gatherLabels(line, firstKeyHint(route)) && !labels.needsParser) {
    applyRouteLabels(route);
    const isDropped = route.first == 0;
    line.identityLength = 0;
    const keyEnd = isDropped ? settings.keyAt : writeKeys(line, route, settings.keyAt);
    if (keyEnd != 0) {
      line.follow(route);
      line.ignoredTags = labels.ignoredTags;
      // Without idle pieces, a series that exists shows that such a line has come before.
      const mayRepeat = !(isDropped || labels.hasIdlePieces) || wasSeen(line.hash);
      line.flags |= Finding.Keyed | (mayRepeat && !labels.hasRepeats ? Finding.WantsSeries : 0);
      settings.keyAt = keyEnd;
      return;
    }
  }
  if (line.pieceCount > 0 && (!route || labels.hasNewKey) && wasSeen(line.name.hash)) line.flags |= Finding.WantsRoute;
  if (wasSeen(line.hash)) line.flags |= Finding.WantsSeries;
}
