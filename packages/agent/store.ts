import type { Routines } from '../database/database.ts';
import type { CompiledAgent, CompiledModel, CompiledSkill, Confinement } from '../definitions/compiled.ts';
import type { Message } from '../models/chat.ts';
import { Failure, Pause, Refusal } from '../values/errors.ts';
import { type Json, writeJson } from '../values/json.ts';
import type { Delegate } from './control/delegate.ts';
import type { TurnStore } from './loop.ts';
import type { ChosenTool } from './server-tools.ts';

export interface Opening {
  lease: string;
  agent: string;
  question: string;
  /** An id or a name. Without it, the step has a session of its own. */
  session?: string;
  /** In place of the agent's. */
  model?: string;
  /** For a delegate's turn: its caller's branch, and the id and idempotency key of the call. */
  call?: { branch: string; id: string; key: string };
}

export interface Beginning {
  /** `p8_core.turn_id`. */
  turn_id: string;
  agent: CompiledAgent;
  model: CompiledModel;
  tools: ChosenTool[];
  skills: CompiledSkill[];
  bindings: Confinement['bindings'];
  delegates: Delegate[];
  branch: string;
  /** Where the turn starts in its branch. */
  position: number;
  history: Message[];
  messages: Message[];
}

/** Pauses while another turn has the session. Gives only the output when an earlier attempt got as far as that. */
export async function beginTurn(
  database: Routines,
  { question, ...opening }: Opening,
): Promise<Beginning | { output: Json }> {
  const args = { ...opening, question: { role: 'user', text: question } };
  const begun = await database.call<Beginning | { output: Json } | { busy_for: number }>('begin_turn', args, {
    shared: true,
  });
  if ('busy_for' in begun) throw new Pause('another turn has the session', begun.busy_for);
  return begun;
}

/** `database` acts as the run's owner. An answer is also saved as a record of the entity that `savedAs` gives. */
export function turnStore(
  { database, unsealed }: { database: Routines; unsealed: Routines },
  lease: string,
  branch: string,
  savedAs: (output: Json) => string | undefined,
): TurnStore {
  const store: TurnStore = {
    record: (messages) => unsealed.call('record_messages', { lease, branch, messages }, { shared: true }),
    abandon: (messages) => database.call('abandon_turn', { lease, branch, messages }),
    async answer(messages, output) {
      try {
        const entity = savedAs(output);
        const args = { lease, branch, messages, output: writeJson(output), entity };
        // Saving a record may run a user's trigger.
        await (entity ? database.call('answer_turn', args) : unsealed.call('answer_turn', args, { shared: true }));
      } catch (error) {
        if (!(error instanceof Refusal && ['invalid', 'forbidden'].includes(error.kind))) throw error;
        // The reply was paid for, so it is kept, but not as accepted.
        await store.abandon(messages.slice(0, 1));
        throw new Failure(`the answer could not be saved: ${error.message}`);
      }
    },
  };
  return store;
}
