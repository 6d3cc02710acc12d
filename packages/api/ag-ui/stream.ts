import type { Update } from '../../engine/following/updates.ts';
import { explain } from '../replies.ts';
import { eventStream } from '../sse.ts';
import { type AgUiEvent, type RunIds, terminalEvent } from './events.ts';
import type { Telling } from './telling.ts';

interface Narration {
  ids: RunIds;
  /** Ours, where `ids` has the client's. */
  run?: string;
  telling: Telling;
  /** Sent first. */
  opening?: AgUiEvent[];
  /** Without them there is no run, and only the opening is sent. */
  updates?: AsyncIterable<Update>;
}

export function agUiStream(narration: Narration): Response {
  return eventStream(narrate(narration));
}

/** Whatever happens, there is exactly one terminal event. */
async function* narrate({ ids, run, telling, opening = [], updates }: Narration): AsyncGenerator<AgUiEvent> {
  yield { type: 'RUN_STARTED', ...ids, protocolVersion: '1.0', metadata: { run } };
  yield* opening;
  if (!updates) return yield { type: 'RUN_FINISHED', ...ids };
  try {
    for await (const update of updates) {
      if (update.type !== 'end') {
        yield* telling.tell(update);
        continue;
      }
      yield* telling.close(!update.state.over);
      return yield terminalEvent(ids, update.state);
    }
  } catch (error) {
    yield* telling.close(true);
    yield { type: 'RUN_ERROR', code: 'stream_failed', message: explain(error).detail };
  }
}
