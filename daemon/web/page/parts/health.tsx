import type { VNode } from 'preact';
import { clock, counted } from '../format.js';
import type { PulseState } from '../pulse.js';
import { revealed } from './text.js';

/** The daemon's verdict on itself, as in `/v1/health`. It says nothing of the services that it counts. */
export function verdictOf({ beat, failure }: PulseState): { tone: 'good' | 'bad' | 'muted'; label: string } {
  if (failure) return { tone: 'bad', label: 'No answer' };
  if (!beat) return { tone: 'muted', label: 'Connecting' };
  const { length } = beat.status.problems;
  return length > 0 ? { tone: 'bad', label: counted(length, 'problem') } : { tone: 'good', label: 'Daemon healthy' };
}

export function Notices({ pulse: { beat, failure } }: { pulse: PulseState }): VNode {
  return (
    <div id="notices">
      <div role="alert">
        {failure && (
          <p class="notice bad">
            <b>meterd does not answer:</b> {failure}.{' '}
            {beat && `It last did at ${clock(beat.timeMs)}, so the figures below are old.`} Trying again.
          </p>
        )}
      </div>
      {beat?.status.problems.map(({ message }) => (
        <p class="notice warn">{revealed(message)}</p>
      ))}
    </div>
  );
}
