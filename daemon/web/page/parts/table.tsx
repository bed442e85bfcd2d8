import type { ComponentChildren, VNode } from 'preact';
import { linkTo } from '../address.js';
import { usePage } from '../context.js';
import { whole } from '../format.js';

export interface TableColumn<Item> {
  readonly title: string;
  readonly cell: (item: Item) => ComponentChildren;
  /** A `number` is set right, and an `optional` column is left out on a phone. */
  readonly kind?: 'number' | 'optional' | 'number optional';
  /** Makes the heading a link that sorts by the column. */
  readonly sorting?: { readonly link: string; readonly order?: 'ascending' | 'descending' };
}

interface TableProps<Item> {
  readonly items: readonly Item[];
  readonly columns: readonly TableColumn<Item>[];
  /** A row that moves keeps the keyboard's focus and the reader's selection. */
  readonly keyOf: (item: Item) => unknown;
  /** Stands in place of a table without rows. */
  readonly empty?: ComponentChildren;
}

export function Table<Item>({ items, columns, keyOf, empty }: TableProps<Item>): VNode {
  if (items.length === 0) return <p class="note">{empty}</p>;
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ title, kind, sorting }) => (
            <th class={kind} scope="col" aria-sort={sorting?.order}>
              {sorting ? <a href={sorting.link}>{title}</a> : title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={JSON.stringify(keyOf(item))} onClick={followRow}>
            {columns.map(({ cell, kind }) => (
              <td class={kind}>{cell(item)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A click anywhere in a row follows the link in its first cell, unless the reader is selecting text or opening details. */
function followRow({ target, currentTarget }: MouseEvent): void {
  if ((target as Element).closest('a, details') || getSelection()?.isCollapsed === false) return;
  (currentTarget as Element).querySelector<HTMLElement>('td:first-child > a')?.click();
}

const MAX_ROWS = 1000;

/** How many rows the view's lists ask for. */
export function useRows(byDefault: number): number {
  const rows = Math.floor(Number(usePage().place.rows));
  return rows > 0 ? Math.min(rows, MAX_ROWS) : byDefault;
}

/** Says that a list is cut, if it is, and offers a longer one. */
export function More({ shown, total, noun }: { shown: number; total: number; noun: string }): VNode | null {
  const { place } = usePage();
  if (shown >= total) return null;
  return (
    <p class="note">
      The first {whole(shown)} of {whole(total)} {noun}.{' '}
      {shown < MAX_ROWS && <a href={linkTo({ ...place, rows: String(Math.min(shown * 5, MAX_ROWS)) })}>Show more</a>}
    </p>
  );
}
