import type { ListedSample } from '../../../protocol/api/web-port.js';
import { pairOfKey } from '../../../protocol/model/error-pair.js';
import { parseLabelText } from '../../../protocol/model/label-text.js';
import { forEachYielding } from '../../series/pacing.js';
import { timeText, valueOf } from '../meter-source.js';
import type { KeptSample } from './sample-records.js';
import type { SampleStore } from './sample-store.js';

/** An empty `api` or `error` matches all. Returns the `limit` newest samples, newest first, and how many match. */
export async function listSamples(
  store: SampleStore,
  apiLabel: string,
  { api, error, limit }: { api: string; error: string; limit: number },
): Promise<{ samples: ListedSample[]; total: number }> {
  const found: KeptSample[] = [];
  await forEachYielding([...store.byPair.keys()], (key) => {
    const pair = pairOfKey(key);
    const isMatch = (api === '' || api === pair[0]) && (error === '' || error === pair[1]);
    if (isMatch) found.push(...(store.byPair.get(key) ?? []));
  });
  found.sort((some, other) => other.timeMs - some.timeMs || other.number - some.number);
  return { samples: found.slice(0, limit).map((sample) => listed(sample, apiLabel)), total: found.length };
}

function listed({ timeMs, labelText, sender, traceId, message }: KeptSample, apiLabel: string): ListedSample {
  const labels = parseLabelText(labelText);
  return {
    time: timeText(timeMs),
    api: valueOf(labels, apiLabel),
    error: valueOf(labels, 'error'),
    labels: Object.fromEntries(labels.filter(([name]) => name !== apiLabel && name !== 'error')),
    sender: sender || null,
    traceId: traceId || null,
    message: message || null,
  };
}
