// How the routes start a turn, and follow a run.
import { Follower } from '../engine/following/follower.ts';
import type { RunState, Update } from '../engine/following/updates.ts';
import type { StartRequest } from '../engine/start.ts';
import { pauses } from '../engine/waiting.ts';
import type { Call } from './route.ts';
import { MAX_WAIT_SECONDS } from './schemas.ts';

type Asking = Pick<Call, 'caller' | 'database' | 'engine' | 'request' | 'invocation'>;

export interface TurnStart {
  agent: string;
  input: { model?: string } & Extract<StartRequest['input'], Record<string, unknown>>;
  idempotencyKey?: string;
}

/** Kept back from the invocation's time, for the last read and the last event. */
const LAST_WORDS_MS = 5000;

/** Starts the run and claims its step in one call. The turn goes on whatever becomes of the client. */
async function startTurn(
  { database, engine, invocation }: Asking,
  { agent, input, idempotencyKey }: TurnStart,
  watch?: (runId: string) => void,
): ReturnType<Asking['engine']['startHere']> {
  // A mistyped model is the caller's to fix, so it is refused before there is a run.
  if (input.model) await database.call('find_model', { name: input.model });
  const request = { kind: 'agent', name: agent, input, idempotencyKey } as const;
  const started = await engine.startHere(database, request, { deadline: invocation.deadline, watch });
  invocation.waitUntil(started.quiet);
  return started;
}

/** The run when it ends or waits, or as it stands when the time is up. It is not read while it goes on in this process. */
export async function takeTurn(call: Asking, start: TurnStart, seconds = MAX_WAIT_SECONDS): Promise<RunState> {
  const giveUpAt = timeUpAfter(call, seconds);
  const { id: runId, quiet } = await startTurn(call, start);
  const here = call.engine.waiting.sleep(runId, giveUpAt - Date.now());
  void quiet.then(here.wake);
  await here.woken;
  return awaitRun(call, runId, (giveUpAt - Date.now()) / 1000);
}

function timeUpAfter({ invocation }: Asking, seconds: number): number {
  return Math.min(Date.now() + seconds * 1000, invocation.deadline - LAST_WORDS_MS);
}

/** Any run, when it ends or waits for an approval, or as it stands when the time is up. */
export async function awaitRun(call: Asking, runId: string, seconds: number): Promise<RunState> {
  const { database, engine, request } = call;
  const giveUpAt = timeUpAfter(call, seconds);
  for (const pause = pauses(); ;) {
    const { woken, wake } = engine.waiting.sleep(runId, pause.next().value);
    try {
      const state = await database.call<RunState>('follow_run', { runId }, { shared: true });
      const late = Date.now() >= giveUpAt || engine.waiting.closed || request.signal.aborted;
      if (state.over || state.approvals.length > 0 || late) return state;
      await woken;
    } finally {
      wake();
    }
  }
}

export async function startAndFollow(
  call: Asking,
  start: TurnStart,
): Promise<{ id: string; created: boolean; follower: Follower }> {
  let listening: Follower | undefined;
  const { id, created, quiet } = await startTurn(call, start, (runId) => {
    listening = follow(call, runId);
  });
  const follower = listening as Follower;
  if (created) follower.takenHere(quiet);
  return { id, created, follower };
}

export function follow({ engine, database, request }: Asking, runId: string): Follower {
  return new Follower(engine, database, runId, request.signal);
}

export function updatesOf({ invocation }: Asking, follower: Follower): AsyncGenerator<Update> {
  return follower.updates(invocation.deadline - LAST_WORDS_MS);
}
