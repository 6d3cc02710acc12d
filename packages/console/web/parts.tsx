// Pieces that several pages share.
import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { harmless, shorten, textOf } from '../../values/text.ts';
import type { Loaded } from './hooks.ts';

const SHOWN_CHARACTERS = 20_000;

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
  const text = useMemo(() => harmless(textOf(of, 2)), [of]);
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
