import { byId } from './dom.js';

const ROWS = 100;
const MAX_SEARCH_WORDS = 8;
const TYPING_PAUSE_MS = 150;
const search = byId<HTMLInputElement>('search');
const errorsOnly = byId<HTMLInputElement>('errors-only');
const sortButtons = Array.from(document.querySelectorAll<HTMLElement>('[data-sort]'));
let sort = 'm1Rate';

/** The filter and the order, as parameters of `/v1/meters`. */
export function meterQuery(): string {
  return String(new URLSearchParams([...choices(), ['limit', String(ROWS)]]));
}

/** Keeps the reader's choices in the address, so that a link shows a colleague the same meters. */
export function watchView(onChange: () => void): void {
  const changed = (): void => {
    history.replaceState(null, '', `#${String(new URLSearchParams(choices()))}`);
    markOrder();
    onChange();
  };
  let typing: number | undefined;
  search.addEventListener('input', () => {
    clearTimeout(typing);
    typing = setTimeout(changed, TYPING_PAUSE_MS);
  });
  errorsOnly.addEventListener('change', changed);
  for (const button of sortButtons) {
    button.addEventListener('click', () => {
      sort = button.dataset.sort!;
      changed();
    });
  }
  addEventListener('hashchange', () => {
    readAddress();
    onChange();
  });
  readAddress();
}

function choices(): string[][] {
  const words = search.value.trim().split(/\s+/, MAX_SEARCH_WORDS).join(' ');
  return [
    ...(words ? [['search', words]] : []),
    ...(errorsOnly.checked ? [['errorsOnly', 'true']] : []),
    ...(sort === 'm1Rate' ? [] : [['sort', sort]]),
  ];
}

function readAddress(): void {
  const saved = new URLSearchParams(location.hash.slice(1));
  search.value = saved.get('search') ?? '';
  errorsOnly.checked = saved.get('errorsOnly') === 'true';
  sort = sortButtons.find((button) => button.dataset.sort === saved.get('sort'))?.dataset.sort ?? 'm1Rate';
  markOrder();
}

function markOrder(): void {
  const direction = sort === 'api' || sort === 'error' ? 'ascending' : 'descending';
  for (const { dataset, parentElement } of sortButtons) {
    parentElement!.ariaSort = dataset.sort === sort ? direction : null;
  }
}
