import type { Routines } from '../database/database.ts';
import { Refusal } from '../values/errors.ts';
import { type Json, type JsonObject, writeJson } from '../values/json.ts';
import { type Validator, validatorFor } from '../values/json-schema.ts';
import type { Allowance, Progress } from './progress.ts';
import { Slots } from './slots.ts';
import type { RunView } from './waiting.ts';

export interface StartRequest {
  kind: 'workflow' | 'agent';
  name: string;
  input: Json | Record<string, Json | undefined>;
  idempotencyKey?: string;
}

/** Asks for the run as its start leaves it, which saves a round trip. */
export interface Reading {
  steps: boolean;
  onlyIfOver: boolean;
}

export interface Started {
  id: string;
  created: boolean;
  progress: Progress | null;
  run: RunView | null;
}

type Unchecked = { unchecked: { version_id: number; schema: JsonObject } };
type StartReply = { started: Omit<Started, 'run'> | Unchecked; run: Started['run'] };

/** Starts that run their first SQL steps themselves. Others only enqueue, so slow statements cannot take every connection. */
const STARTS_WITH_SQL = 6;
const SLOT_PATIENCE_MS = 200;

/** Starts runs, checking each input against the schema of the very version that it starts on. */
export class Starter {
  readonly #schemas = new Map<string, { versionId: number; validate: Validator }>();
  /** Whether each start so far has been quick. Those share a statement, and leave any user's SQL for another. */
  readonly #quick = new Map<string, boolean>();
  readonly #sqlSlots = new Slots(STARTS_WITH_SQL, SLOT_PATIENCE_MS);
  readonly #mayRunSql: boolean;

  constructor(mayRunSql: boolean) {
    this.#mayRunSql = mayRunSql;
  }

  async start(
    database: Routines,
    request: StartRequest,
    allowance: Partial<Allowance>,
    reading?: Reading,
  ): Promise<Started> {
    const key = `${request.kind} ${request.name}`;
    const known = this.#schemas.get(key);
    // A remembered schema may be outdated or another caller's, so it can pass an input but never refuse one.
    let checkedVersionId = known?.validate(request.input).length === 0 ? known.versionId : undefined;

    const send = (user_sql: boolean, shared: boolean): Promise<StartReply> => {
      const input = writeJson(request.input);
      const args = { ...request, input, allowance: { ...allowance, user_sql }, checkedVersionId, ...reading };
      return database.call('start_and_read', args, { shared });
    };
    for (;;) {
      const { started: reply, run } = await (this.#quick.get(key)
        ? send(false, true)
        : this.#sqlSlots.use((hasSlot) => send(hasSlot && this.#mayRunSql, false)));
      if (!('unchecked' in reply)) {
        if (reply.progress) this.#quick.set(key, !reply.progress.may_be_slow && (this.#quick.get(key) ?? true));
        return { ...reply, run };
      }

      const validate = await validatorFor(reply.unchecked.schema);
      checkedVersionId = reply.unchecked.version_id;
      this.#schemas.set(key, { versionId: checkedVersionId, validate });
      const issues = validate(request.input).map((issue) => ({
        ...issue,
        field: issue.field ? `input.${issue.field}` : 'input',
      }));
      if (issues.length > 0) throw Refusal.of(issues);
    }
  }
}
