import type { VNode } from 'preact';
import type { Reject } from '../../../../protocol/api/web-port.js';
import { usePage, useRoute } from '../context.js';
import { clock, counted, sum } from '../format.js';
import { LiveCard } from '../parts/card.js';
import { Freshness, Heading } from '../parts/heading.js';
import { HiddenNote } from '../parts/hidden-note.js';
import { Ago, revealed, UserText } from '../parts/text.js';

/** The refused lines that the daemon has kept, by reason and then by sender. */
export function BadLines(): VNode {
  const { status } = usePage();
  const answer = useRoute<{ rejects: Reject[] }>('rejects');
  const reasons = Object.entries(status.lines.rejected)
    .filter(([, count]) => count > 0)
    .sort((a, b) => b[1] - a[1]);
  const total = sum(reasons.map(([, count]) => count));
  return (
    <>
      <Heading title="Bad lines">
        <Freshness />
      </Heading>
      <p class="muted">
        {total === 0 ? 'No line' : counted(total, 'line')} refused since meterd started at {clock(status.startedAt)}.{' '}
        {total > 0 && 'The latest few of each reason and sender are kept.'}
      </p>
      {total > 0 && !status.reader.trusted && <HiddenNote what="Senders and lines" />}
      {reasons.map(([reason, count]) => (
        <LiveCard key={reason} id={reason} title={<code>{reason}</code>} hint={counted(count, 'line')} answer={answer}>
          {({ rejects }) => <Senders rejects={rejects.filter((reject) => reject.reason === reason)} />}
        </LiveCard>
      ))}
    </>
  );
}

/** `rejects` are newest first. Senders go by name, so that a busy one does not move about while it is being read. */
function Senders({ rejects }: { rejects: readonly Reject[] }): VNode {
  if (rejects.length === 0) return <p class="note">None of these lines is kept.</p>;
  const senders = [...new Set(rejects.map(senderOf))].sort();
  return (
    <ul class="entries">
      {senders.map((sender) => {
        const [latest, ...earlier] = rejects.filter((reject) => senderOf(reject) === sender);
        return (
          <li key={sender}>
            <h3>
              <UserText text={sender} />
            </h3>
            <BadLine reject={latest} />
            {earlier.length > 0 && (
              <details>
                <summary>{counted(earlier.length, 'earlier line')}</summary>
                {earlier.map((reject) => (
                  <BadLine reject={reject} />
                ))}
              </details>
            )}
          </li>
        );
      })}
    </ul>
  );
}

/** The port is left out, because one program sends from many. */
function senderOf({ sender, transport }: Reject): string {
  return sender ? `${sender.replace(/:\d+$/, '')} over ${transport}` : `Over ${transport}`;
}

function BadLine({ reject: { message, time, line, fault } }: { reject: Reject }): VNode {
  const { start, end } = fault ?? { start: 0, end: 0 };
  return (
    <div class="bad-line">
      <p>
        {revealed(message)}{' '}
        <small class="muted">
          · <Ago time={time} />
        </small>
      </p>
      {line !== undefined && (
        <code class="line">
          {revealed(line.slice(0, start))}
          {fault && <mark class={start === end ? 'missing' : undefined}>{revealed(line.slice(start, end))}</mark>}
          {revealed(line.slice(end))}
        </code>
      )}
    </div>
  );
}
