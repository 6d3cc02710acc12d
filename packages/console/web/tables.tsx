import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { ExactNumber, type JsonObject } from '../../values/json.ts';
import { shorten, textOf } from '../../values/text.ts';
import { withQuery } from './api.ts';
import { useReply } from './hooks.ts';
import { Fold, Shown } from './parts.tsx';
import type { Page } from './shapes.ts';

const CELL_CHARACTERS = 200;

export function Table({ columns, children }: { columns: string[]; children: ComponentChildren }): VNode {
  return (
    <div class="card scrolls">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Rows({ rows }: { rows: JsonObject[] }): VNode {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  return (
    <Table columns={columns}>
      {rows.map((row, index) => (
        <tr key={index}>
          {columns.map((column) => (
            <Cell key={column} value={Object.hasOwn(row, column) ? row[column] : null} />
          ))}
        </tr>
      ))}
    </Table>
  );
}

function Cell({ value }: { value: unknown }): VNode {
  const text = value === null ? '' : textOf(value);
  if (typeof value === 'number' || value instanceof ExactNumber) return <td class="number">{text}</td>;
  if (text.length <= CELL_CHARACTERS) return <td class={text.length > 40 ? 'prose' : 'word'}>{text}</td>;
  return (
    <td class="prose">
      <Fold summary={shorten(text, 60)}>
        <pre>{textOf(value, 2)}</pre>
      </Fold>
    </td>
  );
}

interface PagedProps<Item> {
  route: string;
  live: boolean;
  children(items: Item[]): ComponentChildren;
}

/** A list, one page at a time. Give it its route as `key`, so that a new list starts at its first page. */
export function Paged<Item>({ route, live, children }: PagedProps<Item>): VNode {
  const [cursors, setCursors] = useState<string[]>([]);
  const page = useReply<Page<Item>>(withQuery(route, { after: cursors.at(-1) }), {
    refresh: () => live && 2,
    revision: live,
  });
  const next = page.value?.next;
  return (
    <>
      <Shown loaded={page}>{({ items }) => children(items)}</Shown>
      {(next || cursors.length > 0) && (
        <div class="row">
          <button type="button" disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
            Previous
          </button>
          <button type="button" disabled={!next} onClick={() => next && setCursors([...cursors, next])}>
            Next
          </button>
        </div>
      )}
    </>
  );
}
