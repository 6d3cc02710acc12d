// Holds a token to its agents. Postgres holds it to its user's own rows.
import { Refusal } from '../../values/errors.ts';
import type { Caller, Reach, Route, Sender } from '../route.ts';

export function requireOpen(route: Route, { agents }: Caller): void {
  if (agents && !route.reach) throw new Refusal('forbidden', 'a token reaches only its agents; this needs a key');
}

export async function requireReach(
  { caller: { agents }, database }: Sender,
  { agent, run, session, overrides = {} }: Reach,
): Promise<void> {
  if (!agents) return;
  if (agent !== undefined && !agents.includes(agent)) {
    throw new Refusal('not_found', `there is no agent named "${agent}"`);
  }
  const issues = Object.entries(overrides)
    .filter(([, value]) => value !== undefined)
    .map(([field]) => ({ field, message: 'cannot be set with a token' }));
  if (issues.length > 0) throw Refusal.of(issues, 'forbidden');
  if (run !== undefined || session !== undefined) await database.call('require_reach', { agents, runId: run, session });
}
