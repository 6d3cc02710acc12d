import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Routines } from '../database/database.ts';
import type { Message } from '../models/chat.ts';
import { Refusal } from '../values/errors.ts';
import { writeJson } from '../values/json.ts';

export interface Addition {
  lease: string;
  branch: string;
  messages: Message[];
}

interface Entry {
  json: string;
  /** False when it has to be sent again alone. */
  resolve(recorded: boolean): void;
  reject(error: unknown): void;
}

const BATCH_ADDITIONS = 100;
/** A larger one gains nothing from sharing a round trip, and would hold up the others. */
const SHARED_CHARACTERS = 40_000;

/** Records turns' messages. Those that arrive together share a round trip and a commit. The lease is all the right it needs. */
export class MessageWriter {
  readonly #database: Routines;
  #waiting: Entry[] | undefined;

  constructor(database: Routines) {
    this.#database = database;
  }

  async record(addition: Addition): Promise<void> {
    const json = writeJson(addition);
    const recorded =
      json.length < SHARED_CHARACTERS &&
      (await new Promise<boolean>((resolve, reject) => {
        if (this.#waiting) this.#waiting.push({ json, resolve, reject });
        else void this.#drain([{ json, resolve, reject }]);
      }));
    // Alone, it waits for its step's row, and is told if its lease has ended.
    if (!recorded) await this.#database.call('record_messages', { ...addition });
  }

  async #drain(waiting: Entry[]): Promise<void> {
    this.#waiting = waiting;
    while (waiting.length > 0) {
      await nextTurn();
      const batch = waiting.splice(0, BATCH_ADDITIONS);
      try {
        const additions = `[${batch.map(({ json }) => json).join(',')}]`;
        const recorded = await this.#database.call<boolean[]>('record_additions', { additions });
        for (const [index, { resolve }] of batch.entries()) resolve(recorded[index] === true);
      } catch (error) {
        // A refusal rolled the batch back and may be one turn's alone. After anything else it may have committed.
        const refused = error instanceof Refusal && error.kind !== 'unavailable';
        for (const { resolve, reject } of batch) {
          if (refused) resolve(false);
          else reject(error);
        }
      }
    }
    this.#waiting = undefined;
  }
}
