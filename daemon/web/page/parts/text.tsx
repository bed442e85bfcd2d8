// Shows what senders wrote. Preact makes a text node of every string, so none of it can become markup.
import type { ComponentChildren, VNode } from 'preact';
import { linkTo, SPANS, spanOf } from '../address.js';
import { usePage } from '../context.js';
import { ago, clock, INVISIBLE, spelledOut } from '../format.js';

/** The text, with a small box for each character that could not be seen. */
export function revealed(text: string): ComponentChildren {
  return text.split(INVISIBLE).map((part, i) => (i % 2 === 0 ? part : boxed(part)));
}

function boxed(characters: string): VNode[] {
  return spelledOut(characters).map((code) => <span class="escape">{code}</span>);
}

/** A sender's text, whole. Blanks at its ends are shown too, because they make it another name. */
export function UserText({ text }: { text: string }): VNode {
  const [, before, middle, after] = /^( *)(.*[^ ]|)( *)$/s.exec(text)!;
  return (
    <bdi>
      {boxed(before)}
      {revealed(middle)}
      {boxed(after)}
    </bdi>
  );
}

export function Labels({ labels }: { labels: Readonly<Record<string, string>> }): VNode {
  return (
    <span class="tags">
      {Object.entries(labels).map(([name, value]) => (
        <span class="tag">
          {name}=<UserText text={value} />
        </span>
      ))}
    </span>
  );
}

/** The name of an API, an error or both. A meter past the limits can lack either. */
export function MeterName({ api, error }: { api?: string | null; error?: string | null }): VNode {
  return (
    <>
      {api !== undefined && <UserText text={api ?? '(no API)'} />}{' '}
      {error !== undefined && (
        <span class={error === 'NONE' ? 'error-name none' : 'error-name'}>
          <UserText text={error ?? '(no error name)'} />
        </span>
      )}
    </>
  );
}

/** The name as a link to its view. `within` narrows that view without being shown. */
export function MeterLink(props: { api?: string | null; error?: string | null; within?: string | null }): VNode {
  const { window } = usePage().place;
  const [api, error] = [props.api ?? props.within, props.error];
  const name = <MeterName api={props.api} error={props.error} />;
  return api || error ? <a href={linkTo({ api, error, window })}>{name}</a> : name;
}

/** How long ago, with the time of day on hover. */
export function Ago({ time }: { time: string | null }): VNode {
  const { timeMs } = usePage();
  if (time === null) return <span class="muted">unknown</span>;
  return (
    <time dateTime={time} title={clock(time)}>
      {ago(time, timeMs)}
    </time>
  );
}

/** Marks an error that began within the chosen window. */
export function NewMark({ firstSeen }: { firstSeen: string }): VNode | null {
  const { place, timeMs } = usePage();
  return Date.parse(firstSeen) > timeMs - SPANS[spanOf(place)].ms ? <span class="pill small bad">new</span> : null;
}
