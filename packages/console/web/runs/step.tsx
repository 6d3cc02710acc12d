import type { ComponentChildren, VNode } from 'preact';
import type { Json } from '../../../values/json.ts';
import { shorten, textOf } from '../../../values/text.ts';
import { path, withQuery } from '../api.ts';
import { useReply } from '../hooks.ts';
import { Fold, Problem, Shown, Status, Value } from '../parts.tsx';
import type { Step } from '../shapes.ts';
import { Paged } from '../tables.tsx';
import { elapsed, moment } from '../time.ts';

interface Detail {
  input: Json;
  note: string | null;
  children: { id: string; workflow: string; status: string }[];
}

interface Item extends Pick<Step, 'status' | 'result' | 'error'> {
  index: number;
  item: Json;
}

export function StepPanel({
  runId,
  step,
  children,
}: {
  runId: string;
  step: Step;
  children: ComponentChildren;
}): VNode {
  const { id, kind, status, attempts, started_at, finished_at } = step;
  const route = path`runs/${runId}/steps/${id}`;
  const facts = [kind, `${attempts} ${attempts === 1 ? 'attempt' : 'attempts'}`, elapsed(started_at, finished_at)];
  return (
    <section class="card padded stack" aria-label="Step">
      <div>
        <div class="row spread centred">
          <h2>{id}</h2>
          <Status is={status} />
        </div>
        <p class="quiet">{facts.filter(Boolean).join(' · ')}</p>
        {started_at && <p class="quiet">Started {moment(started_at)}</p>}
      </div>

      {kind === 'matrix' && (
        <Paged<Item> route={`${route}/items`} live={status === 'running'}>
          {(items) => (
            <figure>
              <figcaption>Items</figcaption>
              {items.map((item) => (
                <Fold
                  key={item.index}
                  summary={
                    <>
                      <Status is={item.status} />{' '}
                      <code>
                        {item.index}: {shorten(textOf(item.item), 28)}
                      </code>
                    </>
                  }
                >
                  <Value label="Item" of={item.item} />
                  <Outcome route={withQuery(route, { index: item.index })} of={item} />
                </Fold>
              ))}
            </figure>
          )}
        </Paged>
      )}
      <Outcome route={route} of={step} />
      {children}
    </section>
  );
}

function Outcome({ route, of: { status, result, error } }: { route: string; of: Step | Item }): VNode {
  const detail = useReply<Detail>(route, { revision: status, refresh: () => status === 'running' && 3 });
  const children = detail.value?.children ?? [];
  return (
    <>
      <Problem error={error} />
      <Shown loaded={detail}>
        {({ input, note }) =>
          note ? <p class="quiet">No input is shown: {note}.</p> : <Value label="Input" of={input} />
        }
      </Shown>
      <Value label="Result" of={result} />
      {children.length > 0 && (
        <figure>
          <figcaption>Child runs</figcaption>
          {children.map((child) => (
            <p key={child.id} class="row spread">
              <a href={path`#/runs/${child.id}`}>{child.workflow}</a>
              <Status is={child.status} />
            </p>
          ))}
        </figure>
      )}
    </>
  );
}
