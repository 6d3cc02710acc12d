import type { Routines } from '../database/database.ts';
import { Refusal } from '../values/errors.ts';
import { type Json, type JsonObject, writeJson } from '../values/json.ts';
import { type Validator, validatorFor } from '../values/json-schema.ts';
import type { Allowance, Progress } from './progress.ts';

export interface StartRequest {
  kind: 'workflow' | 'agent';
  name: string;
  input: Json | Record<string, Json | undefined>;
  idempotencyKey?: string;
}

export interface Started {
  id: string;
  created: boolean;
  progress: Progress | null;
}

type StartReply = Started | { unchecked: { version_id: number; schema: JsonObject } };

/** Starts runs, checking each input against the schema of the very version that it starts on. */
export class Starter {
  readonly #schemas = new Map<string, { versionId: number; validate: Validator }>();

  async start(database: Routines, request: StartRequest, allowance: Partial<Allowance>): Promise<Started> {
    const key = `${request.kind} ${request.name}`;
    const known = this.#schemas.get(key);
    // A remembered schema may be outdated or another caller's, so it can pass an input but never refuse one.
    let checkedVersionId = known?.validate(request.input).length === 0 ? known.versionId : undefined;

    for (;;) {
      const args = { ...request, input: writeJson(request.input), allowance, checkedVersionId };
      const reply = await database.call<StartReply>('start_run', args);
      if (!('unchecked' in reply)) return reply;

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
