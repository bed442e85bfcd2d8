import type { VNode } from 'preact';
import type { ListedSample } from '../../../../protocol/api/web-port.js';
import { traceLink } from '../address.js';
import { usePage, useRoute } from '../context.js';
import { clock, counted } from '../format.js';
import { Card, LiveCard } from './card.js';
import { HiddenNote } from './hidden-note.js';
import { Ago, Labels, MeterLink, UserText } from './text.js';

const SHOWN_SAMPLES = 3;
const MAX_SAMPLES = 100;

/** Single events of the view's errors: who sent one, what it said, and its trace. */
export function Samples(): VNode {
  if (usePage().status.reader.trusted) return <KeptSamples />;
  return (
    <Card id="samples" title="Samples">
      <HiddenNote what="Samples" />
    </Card>
  );
}

function KeptSamples(): VNode {
  const { place, status } = usePage();
  const answer = useRoute<{ samples: ListedSample[]; total: number }>('samples', {
    api: place.api,
    error: place.error,
    limit: MAX_SAMPLES,
  });
  const listOf = (samples: readonly ListedSample[]): VNode => (
    <ul class="entries">
      {samples.map((sample) => (
        <SampleEntry key={JSON.stringify(sample)} sample={sample} />
      ))}
    </ul>
  );
  return (
    <LiveCard id="samples" title="Samples" hint="newest first" answer={answer}>
      {({ samples, total }) => {
        if (samples.length === 0) return <p class="note">No sample is kept.</p>;
        const earlier = samples.slice(SHOWN_SAMPLES);
        const hasTraces = samples.some(({ traceId }) => traceId);
        return (
          <>
            {listOf(samples.slice(0, SHOWN_SAMPLES))}
            {earlier.length > 0 && (
              <details>
                <summary>{counted(earlier.length, 'earlier sample')}</summary>
                {listOf(earlier)}
                {total > samples.length && <p class="note">Open one error of one API to see older ones.</p>}
              </details>
            )}
            {hasTraces && !status.traceUrl && (
              <p class="note">
                Trace ids become links with <code>--web.trace-url</code>.
              </p>
            )}
            {!samples.some(({ message }) => message) && (
              <p class="note">
                These events had no message, or meterd runs without <code>--events.keep-messages</code>.
              </p>
            )}
          </>
        );
      }}
    </LiveCard>
  );
}

function SampleEntry({
  sample: { time, api, error, labels, sender, traceId, message },
}: {
  sample: ListedSample;
}): VNode {
  const { place, status } = usePage();
  const link = traceId && traceLink(status.traceUrl, traceId);
  return (
    <li>
      <p>
        <b>{clock(time)}</b>{' '}
        <span class="muted">
          <Ago time={time} />
          {sender && (
            <>
              , from <UserText text={sender} />
            </>
          )}
        </span>{' '}
        {!(place.api && place.error) && (
          <MeterLink api={place.api ? undefined : api} error={error} within={place.api} />
        )}{' '}
        <Labels labels={labels} />
      </p>
      {message && (
        <code class="line">
          <UserText text={message} />
        </code>
      )}
      {traceId && (
        <p class="trace">
          <span class="muted">Trace</span>{' '}
          {link ? (
            <a href={link} target="_blank" rel="noreferrer">
              <UserText text={traceId} />
            </a>
          ) : (
            <UserText text={traceId} />
          )}
        </p>
      )}
    </li>
  );
}
