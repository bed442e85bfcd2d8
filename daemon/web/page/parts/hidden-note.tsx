import type { VNode } from 'preact';

/** Tells a reader who is not trusted why `what` is missing, and how to see it. */
export function HiddenNote({ what }: { what: string }): VNode {
  const port = location.port || '9102';
  return (
    <p class="notice hidden-note">
      <b>{what} are hidden from you,</b> because they can hold secrets, and you are neither on the daemon's machine nor
      logged in. To see them, run{' '}
      <code>
        ssh -L {port}:localhost:{port} {location.hostname.replace(/^\[|\]$/g, '')}
      </code>{' '}
      and open this page at <code>localhost:{port}</code>, or give meterd a login with <code>--web.config.file</code>.
    </p>
  );
}
