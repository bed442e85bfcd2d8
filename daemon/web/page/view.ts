import { byId } from './dom.js';

const ROWS = 100;
const MAX_SEARCH_WORDS = 8;
const TYPING_PAUSE_MS = 150;
const DEFAULT_SORT = 'm1Rate';

/** The reader's filter and order. They are kept in the address, so that a link shows a colleague the same meters. */
export class MeterView {
  private readonly search = byId<HTMLInputElement>('search');
  private readonly errorsOnly = byId<HTMLInputElement>('errors-only');
  private readonly sortButtons = Array.from(document.querySelectorAll<HTMLElement>('[data-sort]'));
  private sort = DEFAULT_SORT;

  constructor(onChange: () => void) {
    const changed = (sort = this.sort): void => {
      this.setSort(sort);
      history.replaceState(null, '', `#${String(new URLSearchParams(this.choices()))}`);
      onChange();
    };
    let typing: number | undefined;
    this.search.addEventListener('input', () => {
      clearTimeout(typing);
      typing = setTimeout(changed, TYPING_PAUSE_MS);
    });
    this.errorsOnly.addEventListener('change', () => changed());
    for (const button of this.sortButtons) button.addEventListener('click', () => changed(button.dataset.sort));
    addEventListener('hashchange', () => {
      this.readAddress();
      onChange();
    });
    this.readAddress();
  }

  /** The parameters of `/v1/meters`. */
  get query(): string {
    return String(new URLSearchParams([...this.choices(), ['limit', String(ROWS)]]));
  }

  private choices(): string[][] {
    const words = this.search.value.trim().split(/\s+/, MAX_SEARCH_WORDS).join(' ');
    return [
      ...(words ? [['search', words]] : []),
      ...(this.errorsOnly.checked ? [['errorsOnly', 'true']] : []),
      ...(this.sort === DEFAULT_SORT ? [] : [['sort', this.sort]]),
    ];
  }

  private readAddress(): void {
    const saved = new URLSearchParams(location.hash.slice(1));
    this.search.value = saved.get('search') ?? '';
    this.errorsOnly.checked = saved.get('errorsOnly') === 'true';
    this.setSort(this.sortButtons.find(({ dataset }) => dataset.sort === saved.get('sort'))?.dataset.sort);
  }

  private setSort(sort = DEFAULT_SORT): void {
    this.sort = sort;
    const direction = sort === 'api' || sort === 'error' ? 'ascending' : 'descending';
    for (const { dataset, parentElement } of this.sortButtons) {
      parentElement!.ariaSort = dataset.sort === sort ? direction : null;
    }
  }
}
