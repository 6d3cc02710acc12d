import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { path } from '../api.ts';
import { Status } from '../parts.tsx';
import type { Run } from '../shapes.ts';
import { elapsed, millisecondsAt } from '../time.ts';
import { reveal } from './dag.tsx';

const STEPS_WITHOUT_FILTER = 12;

export function Timeline({ run, chosen }: { run: Run; chosen?: string }): VNode {
  const [filter, setFilter] = useState('');
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => reveal(frame.current), [chosen]);
  const start = millisecondsAt(run.created_at);
  // Undoing goes on after the run has ended.
  const end = Math.max(start + 1, ...run.steps.map((step) => (step.started_at ? millisecondsAt(step.finished_at) : 0)));
  const percentAt = (time: string | null): number => (100 * (millisecondsAt(time) - start)) / (end - start);
  const steps = run.steps.filter(({ id, status }) => `${id} ${status}`.toLowerCase().includes(filter.toLowerCase()));
  const stop = steps.find(({ id }) => id === chosen) ?? steps[0];
  return (
    <section class="stack tight" aria-label="Timeline">
      <div class="row spread">
        <h2>Timeline</h2>
        {run.steps.length > STEPS_WITHOUT_FILTER && (
          <input
            type="search"
            aria-label="Filter steps"
            placeholder="Filter by name or status"
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        )}
      </div>
      <div class="card scrolls timeline" ref={frame}>
        {steps.map(({ id, status, attempts, started_at, finished_at }) => (
          <a
            key={id}
            href={path`#/runs/${run.id}?step=${id}`}
            aria-current={id === chosen}
            tabIndex={id === stop?.id ? 0 : -1}
            onKeyDown={moveByArrows}
          >
            <span class="name">
              {id}
              {attempts > 1 && <span class="quiet"> ×{attempts}</span>}
            </span>
            <Status is={status} />
            <span class="track">
              {started_at && (
                <span
                  class={`bar ${status}`}
                  style={{ left: `${percentAt(started_at)}%`, right: `${100 - percentAt(finished_at)}%` }}
                />
              )}
            </span>
            <span class="quiet number">{elapsed(started_at, finished_at)}</span>
          </a>
        ))}
        {steps.length === 0 && <p class="quiet padded">No step matches.</p>}
      </div>
    </section>
  );
}

/** The list is one stop for Tab, however long it is. */
function moveByArrows(event: KeyboardEvent): void {
  const row = event.currentTarget as HTMLElement;
  const next = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
  if (!(next instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  next.focus();
  location.replace(next.href);
}
