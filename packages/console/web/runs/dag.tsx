import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { shorten } from '../../../values/text.ts';
import { path } from '../api.ts';
import type { Run, StepShape } from '../shapes.ts';
import { BOX, curveThrough, DRAWN_STEPS, draw, nearest } from './layout.ts';

/** A drawing shrinks this far to fit, and then scrolls. */
const SMALLEST_SCALE = 0.8;

export function Dag({ run, shapes, chosen }: { run: Run; shapes: StepShape[]; chosen: string }): VNode {
  const centre = shapes.length > DRAWN_STEPS ? chosen : '';
  const { width, height, boxes, arrows } = useMemo(() => draw(nearest(shapes, centre)), [shapes, centre]);
  const steps = new Map(run.steps.map((step) => [step.id, step]));
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => reveal(frame.current), [chosen]);
  return (
    <section class="card" aria-label="Graph">
      <div class="scrolls dag" ref={frame}>
        <svg
          viewBox={`0 0 ${width} ${height}`}
          style={{ maxWidth: `${width}px`, minWidth: `${width * SMALLEST_SCALE}px` }}
        >
          <title>Steps, each after those that it needs</title>
          {arrows.map(({ from, to, points }) => (
            <path
              key={`${from} ${to}`}
              class={from === chosen || to === chosen ? 'arrow near' : 'arrow'}
              d={curveThrough(points)}
            />
          ))}
          {boxes.map(({ id, is_undo, x, y }) => {
            const { status, kind } = steps.get(id) ?? {};
            return (
              <a
                key={id}
                href={path`#/runs/${run.id}?step=${id}`}
                class={`box ${status}`}
                aria-current={id === chosen}
                aria-label={`${id}, ${status}`}
              >
                <g transform={`translate(${x - BOX.width / 2} ${y - BOX.height / 2})`}>
                  <title>{id}</title>
                  <rect {...BOX} rx={8} />
                  <circle cx={14} cy={17} r={4} />
                  <text x={24} y={21}>
                    {shorten(id, 14)}
                  </text>
                  <text x={10} y={38} class="small">
                    {is_undo ? 'undo' : kind} · {status}
                  </text>
                </g>
              </a>
            );
          })}
        </svg>
      </div>
      {boxes.length < shapes.length && (
        <p class="quiet padded">
          The {boxes.length} steps nearest to <code>{chosen}</code>, of {shapes.length}. The timeline has them all.
        </p>
      )}
    </section>
  );
}

/** Brings the chosen step into a frame's view. Unlike scrollIntoView, it leaves the page where it is. */
export function reveal(frame: HTMLElement | null): void {
  const inner = frame?.querySelector('[aria-current=true]')?.getBoundingClientRect();
  if (!frame || !inner) return;
  const outer = frame.getBoundingClientRect();
  if (inner.left < outer.left || inner.right > outer.right)
    frame.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  if (inner.top < outer.top || inner.bottom > outer.bottom)
    frame.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}
