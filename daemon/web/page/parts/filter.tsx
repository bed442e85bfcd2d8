import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { go, placeOf } from '../address.js';
import { usePage } from '../context.js';

const TYPING_PAUSE_MS = 200;

interface FilterProps {
  readonly choice: 'search' | 'match';
  readonly label: string;
  readonly example: string;
  /** Waits for Enter, because half of what belongs here would be an error. */
  readonly needsEnter?: boolean;
}

/** A field whose text is one choice of the address. */
export function FilterField({ choice, label, example, needsEnter }: FilterProps): VNode {
  const chosen = usePage().place[choice] ?? '';
  const field = useRef<HTMLInputElement>(null);
  const typing = useRef<number | undefined>(undefined);
  // Back and links change the address. The field follows, unless the reader has typed more since.
  useLayoutEffect(() => {
    if (typing.current === undefined) field.current!.value = chosen;
  }, [chosen]);
  useLayoutEffect(() => () => clearTimeout(typing.current), []);

  const apply = (how: 'assign' | 'replace'): void => {
    clearTimeout(typing.current);
    typing.current = undefined;
    go({ ...placeOf(location.hash), [choice]: field.current!.value }, how);
  };
  const onInput = (): void => {
    clearTimeout(typing.current);
    if (!needsEnter || field.current!.value === '') typing.current = setTimeout(apply, TYPING_PAUSE_MS, 'replace');
    else typing.current = undefined;
  };
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    apply(needsEnter ? 'assign' : 'replace');
  };
  return (
    <form class="filter" onSubmit={onSubmit}>
      <label for={choice}>{label}</label>
      <input
        id={choice}
        ref={field}
        type="search"
        placeholder={example}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        onInput={onInput}
      />
      {needsEnter && <button>Show</button>}
    </form>
  );
}
