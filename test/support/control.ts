// For turns that wait, delegate or plan. It builds on the server of ./agents.ts.
import { expect } from 'vitest';
import { ann, given, server, shop } from './agents.ts';
import { inOrder } from './discovery.ts';
import { eventually } from './runs.ts';

export const agent = (name, rest = {}) => ({ kind: 'agent', name, description: `You are ${name}.`, ...rest });
export const cancelOrder = (id) => ({ name: 'shop__cancelOrder', arguments: { id } });
export const delegate = (name, input) => ({ name: `agent__${name}`, arguments: { input } });
export const agentOf = ({ system }) => /^You are (\w+)/.exec(system)[1];

/** Each agent's replies within a turn, in order. */
export function scripts(byAgent) {
  given.script = (request) => inOrder(...byAgent[agentOf(request)])(request);
}

export const shopCalls = () => shop.requests.map(({ method, path }) => `${method} ${path}`);
export const answer = (user, { run, call }, approved = true, reason?) =>
  user.post(`/v1/runs/${run}/approvals/${encodeURIComponent(call)}`, { approved, reason });

/** What waits for this user under a root run, once there are so many and no process works on it. */
export const waitingFor = (root, count = 1, user = ann) =>
  eventually(async () => {
    const waiting = (await user.get('/v1/approvals')).body.items.filter((item) => item.root === root);
    expect(waiting).toHaveLength(count);
    expect((await ann.get(`/v1/runs/${root}`)).body.status).toBe('waiting');
    return waiting;
  });

/** Starts a turn without waiting for it, and gives its run's id. */
export async function begin(name, body = {}) {
  const newest = async () => (await ann.get(`/v1/runs?workflow=${name}&limit=1`)).body.items[0]?.id;
  const before = await newest();
  ann.post(`/v1/agents/${name}/turns`, { input: 'Hi', ...body }).catch(() => {});
  return eventually(async () => {
    const id = await newest();
    expect(id).not.toBe(before);
    return id;
  });
}

export const leasesOf = (root) =>
  server.admin('select 1 from p8_core.open_steps where root_id = $1 and lease is not null', [root]);

export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
