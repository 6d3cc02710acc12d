import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { readJson } from '../../values/json.ts';
import { call, path, withQuery } from './api.ts';
import { Editor } from './fields.tsx';
import { useAction, useList } from './hooks.ts';
import { Problem, Shown, Value } from './parts.tsx';
import type { Approval } from './shapes.ts';
import { moment } from './time.ts';

const SHOWN_APPROVALS = 20;

interface Answering {
  approval: Pick<Approval, 'run' | 'call' | 'step' | 'index'>;
  onAnswer(): void;
}

export function ApprovalsPage(): VNode {
  const approvals = useList<Approval>('approvals', { refresh: () => 3 });
  return (
    <div class="stack column">
      <h1>Approvals</h1>
      <Shown loaded={approvals}>
        {(items) =>
          items.length > 0 ? (
            <Approvals items={items} reload={approvals.reload} />
          ) : (
            <p class="empty">Nothing waits for your answer.</p>
          )
        }
      </Shown>
    </div>
  );
}

export function Approvals({ items, reload }: { items: Approval[]; reload(): void }): VNode {
  return (
    <>
      {items.slice(0, SHOWN_APPROVALS).map((approval) => {
        const { run, step, index, call, tool, workflow, since } = approval;
        return (
          <section
            key={[run, step, index, call].join()}
            class="card padded stack approval"
            aria-label={`Approval of ${tool ?? step}`}
          >
            <div class="row spread">
              <h2>
                <code>
                  {tool ?? step}
                  {typeof index === 'number' && ` [${index}]`}
                </code>{' '}
                waits for {call ? 'approval' : 'a signal'}
              </h2>
              {since && (
                <span class="quiet">
                  <a href={path`#/runs/${run}`}>{workflow}</a> · {moment(since)}
                </span>
              )}
            </div>
            <Value label={call ? 'Arguments' : 'Input'} of={approval.arguments} />
            {call ? (
              <Decision approval={approval} onAnswer={reload} />
            ) : (
              <Signal approval={approval} onAnswer={reload} />
            )}
          </section>
        );
      })}
      {items.length > SHOWN_APPROVALS && <p class="quiet">{items.length - SHOWN_APPROVALS} more wait behind these.</p>}
    </>
  );
}

function Decision({ approval, onAnswer }: Answering): VNode {
  const [reason, setReason] = useState('');
  const action = useAction();
  const route = path`runs/${approval.run}/approvals/${approval.call ?? ''}`;
  const answer = (body: object) => action.on(() => call(route, { body }).then(onAnswer));
  return (
    <>
      <div class="row">
        <label class="grows">
          <span>Reason, told to the model if you deny</span>
          <input value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
        </label>
        <button type="button" onClick={answer({ approved: false, reason: reason || undefined })}>
          Deny
        </button>
        <button type="button" class="primary" onClick={answer({ approved: true })}>
          Approve
        </button>
      </div>
      <Problem error={action.error} />
    </>
  );
}

export function Signal({ approval: { run, step, index }, onAnswer }: Answering): VNode {
  const [text, setText] = useState('{}');
  const action = useAction();
  async function send(): Promise<void> {
    await call(withQuery(path`runs/${run}/signals/${step ?? ''}`, { index }), { body: readJson(text, 'the value') });
    onAnswer();
  }
  return (
    <form class="stack" onSubmit={action.on(send)}>
      <div class="row">
        <Editor label="Value, as JSON" rows={1} value={text} onEdit={setText} />
        <button type="submit" class="primary">
          Send signal
        </button>
      </div>
      <Problem error={action.error} />
    </form>
  );
}
