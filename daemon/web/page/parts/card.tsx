import type { ComponentChildren, VNode } from 'preact';
import type { LiveAnswer } from '../context.js';
import { ErrorReply } from '../request.js';
import { revealed } from './text.js';

interface CardProps {
  readonly id?: string;
  readonly title: ComponentChildren;
  readonly hint?: ComponentChildren;
}

export function Card({ id, title, hint, children }: CardProps & { children: ComponentChildren }): VNode {
  return (
    <section id={id} class="card">
      <h2>
        {title} {hint && <small>{hint}</small>}
      </h2>
      {children}
    </section>
  );
}

/** A card that shows a route's answer, or says why it cannot. */
export function LiveCard<Body>({
  answer: { body, error, isLoading },
  children,
  ...card
}: CardProps & { answer: LiveAnswer<Body>; children: (body: Body) => ComponentChildren }): VNode {
  const outcome = body ? 'These figures are old' : 'This cannot be shown';
  return (
    <Card {...card}>
      <div aria-busy={isLoading}>
        {error && (
          <p class="note warn">
            {outcome}: {error instanceof ErrorReply ? revealed(error.message) : 'meterd did not answer'}
          </p>
        )}
        {body ? children(body) : !error && <p class="note">Loading…</p>}
      </div>
    </Card>
  );
}

/** One figure. Tiles stand together in a `<dl class="tiles">`. */
export function Tile(props: {
  title: string;
  figure: ComponentChildren;
  tone?: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="card">
      <dt>{props.title}</dt>
      <dd class={`figure ${props.tone ?? ''}`}>{props.figure ?? '–'}</dd>
      <dd>{props.children}</dd>
    </div>
  );
}

/** `share` is from 0 to 1. The figure that it pictures stands beside it. */
export function Bar({ share, tone }: { share: number; tone?: string }): VNode {
  return (
    <span class="bar">
      <span class={tone} style={{ width: share > 0 ? `max(2px, ${Math.min(share, 1) * 100}%)` : '0' }} />
    </span>
  );
}
