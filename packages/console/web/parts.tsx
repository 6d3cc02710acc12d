// Pieces that several pages share.
import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { writeJson } from '../../values/json.ts';
import type { Loaded } from './hooks.ts';

const SHOWN_CHARACTERS = 20_000;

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
