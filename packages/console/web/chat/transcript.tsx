import { Fragment, type VNode } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import { shorten } from '../../../values/text.ts';
import { path } from '../api.ts';
import { Fold, Problem, Status, Value } from '../parts.tsx';
import { useFollowing } from './following.ts';
import { type Message, Thread, type ToolCall } from './thread.ts';

export function Transcript({ thread }: { thread: Thread }): VNode {
  const { messages, delegates, answers, ending } = thread;
  const unanswered = ending === undefined ? 'running' : ending === 'interrupt' ? 'waiting' : 'cancelled';
  let question = '';
  return (
    <div class="stack tight transcript" role="log">
      {messages.map(({ id, role, content, toolCalls = [], subagentRunId }, at) => {
        if (role === 'user') question = id;
        const endsTurn = (messages[at + 1]?.role ?? 'user') === 'user';
        return (
          <Fragment key={id}>
            {role !== 'tool' && (
              <div class={`stack tight message ${role} ${subagentRunId ? 'delegate' : ''}`}>
                {subagentRunId && <span class="quiet">{delegates.get(subagentRunId) ?? 'A delegate'}</span>}
                {content && <p>{content}</p>}
                {toolCalls.map((call) => (
                  <Call key={call.id} call={call} result={thread.resultOf(call, at)} unanswered={unanswered} />
                ))}
              </div>
            )}
            {endsTurn && <Value label="Answer" of={answers.get(question)} />}
          </Fragment>
        );
      })}
    </div>
  );
}

function Call({ call, result, unanswered }: { call: ToolCall; result?: Message; unanswered: string }): VNode {
  const { name, arguments: given } = call.function;
  const status = result ? (result.metadata?.is_error ? 'failed' : 'succeeded') : unanswered;
  return (
    <div class="card call">
      <Fold
        summary={
          <>
            <code>{name}</code> <Status is={status} /> <code class="quiet">{shorten(given, 48)}</code>
          </>
        }
      >
        <Value label="Arguments" of={given} />
        <Value label="Result" of={result?.content} />
      </Fold>
    </div>
  );
}

/** The stream ends when the run waits for an approval, so a new `revision` starts it again. */
export function RunTranscript({ id, revision }: { id: string; revision: string }): VNode {
  const thread = useMemo(() => new Thread(), [id, revision]);
  const { follow } = useFollowing(thread);
  useEffect(() => void follow(path`runs/${id}/events`), [thread]);
  return (
    <>
      <Transcript thread={thread} />
      <Problem error={thread.error} />
    </>
  );
}
