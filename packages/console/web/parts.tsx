// Pieces that several pages share.
import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { ExactNumber, type JsonObject, writeJson } from '../../values/json.ts';
import { withQuery } from './api.ts';
import { type Loaded, useReply } from './hooks.ts';
import type { Page } from './shapes.ts';

const SHOWN_CHARACTERS = 20_000;
const CELL_CHARACTERS = 200;

export function textOf(value: unknown, indent?: number): string {
  return typeof value === 'string' ? value : writeJson(value, indent);
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

export function Status({ is }: { is: string }): VNode {
  return <span class={`status ${is}`}>{is}</span>;
}

export function Problem({ error }: { error?: string | null }): VNode | null {
  return error ? (
    <p class="problem" role="alert">
      {error}
    </p>
  ) : null;
}

export function Value({ label, of }: { label: string; of: unknown }): VNode | null {
  const [whole, setWhole] = useState(false);
  const text = useMemo(() => textOf(of, 2), [of]);
  if (of === null || of === undefined) return null;
  return (
    <figure>
      <figcaption>{label}</figcaption>
      <pre>{whole ? text : shorten(text, SHOWN_CHARACTERS)}</pre>
      {!whole && text.length > SHOWN_CHARACTERS && (
        <button type="button" onClick={() => setWhole(true)}>
          Show all
        </button>
      )}
    </figure>
  );
}

export function Shown<Value>({
  loaded,
  children,
}: {
  loaded: Loaded<Value>;
  children(value: Value): ComponentChildren;
}): VNode {
  return (
    <>
      <Problem error={loaded.error} />
      {loaded.value === undefined ? !loaded.error && <p class="loading">Loading…</p> : children(loaded.value)}
    </>
  );
}

/** Its content is made only once it is open. */
export function Fold({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <div class="stack">{children}</div>}
    </details>
  );
}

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

interface ChoiceProps {
  label: string;
  value?: string;
  options: string[];
  /** The name of choosing nothing. */
  none?: string;
  onChoose(value: string): void;
}

export function Choice({ label, value = '', options, none, onChoose }: ChoiceProps): VNode {
  return (
    <label>
      <span>{label}</span>
      <select value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
        {none && <option value="">{none}</option>}
        {options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}

interface EditorProps {
  label: string;
  value: string;
  rows: number;
  /** Enter sends the form, as in a chat. Otherwise Ctrl or ⌘ with Enter does. */
  prose?: boolean;
  onEdit(value: string): void;
}

export function Editor({ label, value, rows, prose, onEdit }: EditorProps): VNode {
  return (
    <label class="grows">
      <span>{label}</span>
      <textarea
        class={prose ? undefined : 'code'}
        spellcheck={prose ?? false}
        rows={rows}
        value={value}
        onInput={(event) => onEdit(event.currentTarget.value)}
        onKeyDown={(event) => {
          const sends = prose ? !event.shiftKey : event.ctrlKey || event.metaKey;
          if (event.key !== 'Enter' || event.isComposing || !sends) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
    </label>
  );
}
