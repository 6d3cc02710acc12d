import type { PlanRunner } from '../agent/control/plan.ts';
import type { Routines } from '../database/database.ts';
import { Failure, Pause } from '../values/errors.ts';
import { type JsonObject, writeJson } from '../values/json.ts';

/** For the turn that holds this lease. `database` acts as the run's owner. */
export function planRunner(database: Routines, lease: string, relay: () => Promise<void>): PlanRunner {
  return async ({ steps, agent, callKey, ...rights }) => {
    const outcome = await database.call<JsonObject | null>('plan_outcome', { lease, callKey });
    if (outcome?.status === 'succeeded') return outcome;
    if (outcome && outcome.status !== 'running') throw new Failure(writeJson(outcome));
    if (!outcome) {
      const { compilePlan } = await import('../definitions/workflow/plan.ts');
      const plan = { agent, document: { steps }, entities: rights.entities, ...(await compilePlan(steps, rights)) };
      await database.call('start_plan', { lease, callKey, ...plan });
      await relay();
    }
    throw new Pause('its plan is running');
  };
}
