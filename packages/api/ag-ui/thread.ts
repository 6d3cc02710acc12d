// One request on an AG-UI thread: it asks something new, or else rejoins the last turn.
import { createHash } from 'node:crypto';
import type { Message as ShownMessage } from '@ag-ui/core';
import { Drafts } from '../../engine/following/drafts.ts';
import type { Follower } from '../../engine/following/follower.ts';
import type { Approval, Place } from '../../engine/following/updates.ts';
import type { Message } from '../../models/chat.ts';
import { Refusal } from '../../values/errors.ts';
import { writeJson } from '../../values/json.ts';
import { turnsOf } from '../conversation.ts';
import type { Call } from '../route.ts';
import { follow, startAndFollow, updatesOf } from '../turns.ts';
import { interruptId } from './events.ts';
import { type Asked, type LastTurn, newQuestion, questionId, type RunInput, saidBefore } from './request.ts';
import { agUiStream } from './stream.ts';
import { Telling } from './telling.ts';

type ThreadCall = Call<'{name}', unknown, RunInput>;
type Recorded = Omit<Place, 'via'> & { message: Message; asked: Asked | null };

const REPLAYED_MESSAGES = 200;

export async function runThread(call: ThreadCall): Promise<Response> {
  const { body, database } = call;
  const { threadId, runId } = body;
  const [agent, ids] = [call.params.name, { threadId, runId }];
  const last = await database.call<LastTurn | null>('last_turn', { agent, session: threadId });
  const question = newQuestion(body, last);

  if (!question) {
    if (last?.run) return rejoin(call, last.run, follow(call, last.run), questionId(last));
    if (body.resume?.length) throw Refusal.of([{ field: 'resume', message: 'this thread has no interrupt' }]);
    const telling = new Telling(await history(call));
    return agUiStream({ ids, telling, opening: telling.recap() });
  }
  if (last?.waits) {
    throw new Refusal(
      'conflict',
      'this thread waits for an approval; answer it with `resume`, and then send the new message',
    );
  }
  const turns = last ? [] : turnsOf(saidBefore(body, question));
  const model = body.forwardedProps?.model;
  if (turns.length > 0) {
    if (model) await database.call('find_model', { name: model });
    await database.call('seed_session', { agent, session: threadId, turns });
  }
  const { id, created, follower } = await startAndFollow(call, {
    agent,
    input: { input: question.input, asked: { ...question.asked }, session: threadId, model },
    idempotencyKey: `ag-ui/${createHash('sha256').update(writeJson(ids)).digest('base64url')}`,
  });
  if (!created) return rejoin(call, id, follower, question.asked.id);
  const telling = new Telling(body.messages as ShownMessage[]);
  return agUiStream({ ids, run: id, telling, updates: updatesOf(call, follower) });
}

/** A snapshot of all that is recorded replaces whatever part of it the client has. The rest comes as events. */
async function rejoin(call: ThreadCall, run: string, follower: Follower, question: string): Promise<Response> {
  const { threadId, runId, messages } = call.body;
  try {
    const held = messages.slice(0, messages.findLastIndex(({ id }) => id === question) + 1) as ShownMessage[];
    const telling = new Telling(held.length > 0 ? held : await history(call, run));
    for await (const update of follower.catchUp()) if (update.type !== 'end') Array.from(telling.tell(update));
    await resume(call, run);
    const opening = telling.recap();
    return agUiStream({ ids: { threadId, runId }, run, telling, opening, updates: updatesOf(call, follower) });
  } catch (error) {
    follower.close();
    throw error;
  }
}

/** An entry for an interrupt that is no longer open is passed over: a repeated request, or someone else, answered it. */
async function resume({ body, database, engine }: ThreadCall, runId: string): Promise<void> {
  if (!body.resume?.length) return;
  for (const approval of await database.call<Approval[]>('open_approvals', { runId })) {
    const entry = body.resume.find((given) => given.interruptId === interruptId(approval));
    if (!entry) continue;
    const { approved, reason } = entry.status === 'resolved' ? entry.payload : { approved: false, reason: undefined };
    await engine.change(database, 'answer_approval', { runId: approval.run, call: approval.call, approved, reason });
  }
}

async function history({ body, database }: ThreadCall, runId?: string): Promise<ShownMessage[]> {
  const args = { session: body.threadId, limit: REPLAYED_MESSAGES, runId };
  const rows = await database.call<Recorded[]>('thread_history', args);
  const [drafts, telling] = [new Drafts(), new Telling()];
  const questions = new Map<string, ShownMessage>();
  for (const { turn, index, message, asked } of rows) {
    for (const update of drafts.complete({ turn, index, via: [] }, message)) {
      if (update.type !== 'end') Array.from(telling.tell(update));
    }
    const content = message.text.slice(asked?.preamble);
    if (asked) questions.set(questionId({ turn, asked: null }), { id: asked.id, role: 'user', content });
  }
  return telling.messages.map((message) => questions.get(message.id) ?? message);
}
