import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { linkTo } from '../address.js';
import { sourceGuides } from '../connections.js';
import { usePage } from '../context.js';
import { counted, sum, whole } from '../format.js';
import { Card } from '../parts/card.js';
import { Heading } from '../parts/heading.js';

/** How to connect each kind of source. It also stands in for the overview until there is a meter. */
export function Connect(): VNode {
  const { status } = usePage();
  const refused = sum(Object.values(status.lines.rejected));
  const waiting = status.series === 0 ? 'Waiting for the first event' : 'No API events yet';
  return (
    <>
      <Heading title={status.meters > 0 ? 'Connect a source' : waiting} />
      {status.meters === 0 && (
        <p id="waiting" class="muted">
          Connect a source below, and the overview will show which APIs fail.{' '}
          {status.series > 0 && <a href={linkTo({ view: 'series' })}>See the {whole(status.series)} series so far.</a>}{' '}
          {refused > 0 && (
            <a href={linkTo({ view: 'bad-lines' })}>See why meterd refused {counted(refused, 'line')}.</a>
          )}
        </p>
      )}
      <div class="columns even">
        {sourceGuides(status, location.hostname).map(({ id, title, about, command, obstacle }) => (
          <Card id={id} title={title}>
            <p class="muted">{about}</p>
            {obstacle && <p class="notice warn">{obstacle}</p>}
            <Command text={command} title={title} />
          </Card>
        ))}
      </div>
    </>
  );
}

function Command({ text, title }: { text: string; title: string }): VNode {
  const [label, setLabel] = useState('Copy');
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => setLabel('Copied'),
      () => setLabel('Not copied'),
    );
  // Browsers offer the clipboard only over HTTPS and on localhost. Elsewhere a click selects the command.
  return (
    <div class="command">
      <pre>
        <code>{text}</code>
      </pre>
      {isSecureContext && (
        <button aria-label={`${label}: ${title}`} onClick={copy} onBlur={() => setLabel('Copy')}>
          {label}
        </button>
      )}
    </div>
  );
}
