import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { call, path } from '../api.ts';
import { Approvals } from '../approvals.tsx';
import { Choice, Editor } from '../fields.tsx';
import { useAction, useList, useReply } from '../hooks.ts';
import { Problem, Shown } from '../parts.tsx';
import type { Place } from '../place.ts';
import type { Listed, Page } from '../shapes.ts';
import { moment } from '../time.ts';
import { useFollowing } from './following.ts';
import { Thread } from './thread.ts';
import { Transcript } from './transcript.tsx';

/** A reader who is this near the end is kept there as the reply grows. */
const NEAR_END_PIXELS = 60;

export function ChatPage({ segments: [named, threadId] }: Place): VNode {
  const agents = useList<Listed>('definitions/agent');
  const agent = named ?? agents.value?.[0]?.name;
  const prefix = `console ${agent} `;
  const sessions = useReply<Page<{ name: string; created_at: string }>>('sessions?limit=200', { revision: threadId });
  const earlier = sessions.value?.items.filter(({ name }) => name.startsWith(prefix)) ?? [];
  useEffect(() => {
    if (agent && !threadId) location.replace(path`#/chat/${agent}/${crypto.randomUUID()}`);
  }, [agent, threadId]);
  return (
    <Shown loaded={agents}>
      {(items) =>
        !agent ? (
          <p class="empty">
            No agents. <code>p8 apply FILE</code> adds them.
          </p>
        ) : (
          <div class="chat">
            <div class="stack">
              <h1>Chat</h1>
              <Choice
                label="Agent"
                value={agent}
                options={items.map(({ name }) => name)}
                onChoose={(name) => location.assign(path`#/chat/${name}`)}
              />
              <a class="button" href={path`#/chat/${agent}`}>
                New conversation
              </a>
              <nav aria-label="Earlier conversations">
                {earlier.map(({ name, created_at }) => (
                  <a
                    key={name}
                    href={path`#/chat/${agent}/${name.slice(prefix.length)}`}
                    aria-current={name === prefix + threadId}
                  >
                    {moment(created_at)}
                  </a>
                ))}
              </nav>
            </div>
            {threadId && (
              <Conversation
                key={prefix + threadId}
                agent={agent}
                threadId={prefix + threadId}
                onTurn={sessions.reload}
              />
            )}
          </div>
        )
      }
    </Shown>
  );
}

function Conversation({ agent, threadId, onTurn }: { agent: string; threadId: string; onTurn(): void }): VNode {
  const [thread] = useState(() => new Thread());
  const [draft, setDraft] = useState('');
  const { busy, follow } = useFollowing(thread);
  const stopping = useAction();
  const [frame, atEnd] = [useRef<HTMLDivElement>(null), useRef(true)];
  const mayAsk = !busy && thread.approvals.length === 0;

  /** With no new question, this rejoins the last turn. */
  const run = () =>
    follow(path`agents/${agent}/ag-ui`, { threadId, runId: crypto.randomUUID(), messages: thread.messages });
  useEffect(() => void run(), []);
  useLayoutEffect(() => {
    if (atEnd.current) frame.current?.scrollTo(0, frame.current.scrollHeight);
  });

  async function ask(event: Event): Promise<void> {
    event.preventDefault();
    if (!mayAsk || !draft.trim()) return;
    thread.messages.push({ id: crypto.randomUUID(), role: 'user', content: draft });
    thread.run = undefined;
    atEnd.current = true;
    setDraft('');
    if (await run()) return onTurn();
    thread.messages.pop();
    setDraft(draft);
  }

  return (
    <section class="card conversation" aria-label={`Conversation with ${agent}`}>
      <div
        class="scrolls padded stack"
        ref={frame}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          atEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
        }}
      >
        {thread.messages.length === 0 && !busy && <p class="quiet hint">Ask {agent} something.</p>}
        <Transcript thread={thread} />
        <Approvals items={thread.approvals} reload={run} />
        <Problem error={thread.error ?? stopping.error} />
        <p class="row centred quiet">
          {busy && <span class="loading">Working…</span>}
          {thread.ending === 'cancelled' && <span>Cancelled.</span>}
          {thread.run && <a href={path`#/runs/${thread.run}`}>Open the run</a>}
          {thread.run && !busy && (!thread.ending || thread.ending === 'interrupt') && (
            <button type="button" onClick={run}>
              Check again
            </button>
          )}
        </p>
      </div>
      <form class="row padded" onSubmit={ask}>
        <Editor label="Message" prose rows={2} value={draft} onEdit={setDraft} />
        {busy && thread.run && (
          <button type="button" onClick={stopping.on(() => call(path`runs/${thread.run ?? ''}/cancel`, { body: {} }))}>
            Stop
          </button>
        )}
        <button type="submit" class="primary" disabled={!mayAsk}>
          Send
        </button>
      </form>
    </section>
  );
}
