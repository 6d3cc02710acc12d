import { vi } from 'vitest';
import { startService } from './http-service.ts';

/** Polls until the check passes. The limit only ends a test that hangs. */
export const eventually = (check) =>
  vi.waitFor(check, { timeout: Number(process.env.TEST_PATIENCE_MS ?? 60_000), interval: 20 });

export const statuses = (run) => Object.fromEntries(run.steps.map((step) => [step.id, step.status]));

export const stepOf = (run, id) => run.steps.find((step) => step.id === id);

/** The run, once this step has this status. */
export const untilStep = (client, runId, id, status) =>
  eventually(async () => {
    const run = (await client.get(`/v1/runs/${runId}`)).body;
    if (stepOf(run, id).status !== status) throw new Error(`${id} is not ${status} in ${JSON.stringify(run)}`);
    return run;
  });

let workflows = 0;

/** Applies these steps as a new workflow, and returns its name. */
export async function workflowOf(server, steps, rest = {}) {
  const name = `workflow_${++workflows}`;
  await server.apply({ kind: 'workflow', name, steps, ...rest });
  return name;
}

/** Moves the engine's clock to this many seconds ahead of the real one. */
export const moveClock = (server, seconds) =>
  server.admin(
    `create or replace function p8_core.now() returns timestamptz language sql volatile
     return clock_timestamp() + interval '${seconds} seconds'`,
  );

/** A table in which steps leave a row for each effect, and the means to write and read it. */
export const effects = {
  definition: {
    kind: 'agent',
    name: 'Effect',
    description: 'What steps have done.',
    properties: { run: { type: 'string' }, label: { type: 'string' } },
  },
  write: (label) => ({
    write: true,
    statement: `insert into entities.effect (run, label) values ({{run.$id}}::text, '${label}')`,
  }),
  of: async (server, runId) =>
    (await server.admin('select label from entities.effect where run = $1 order by ctid', [runId])).map(
      (row) => row.label,
    ),
};

/** A service whose paths say what to do: /ok/…, /status/503/…, /flaky/2/… (fails twice), /hang/…, /held/… (until released). */
export async function startObedientService() {
  const held = new Map();
  const service = await startService(async ({ path, body }) => {
    const [, action, argument] = path.split('/');
    if (action === 'hang') return 'hang';
    if (action === 'held') await new Promise((release) => held.set(path, release));
    if (action === 'status') return { status: Number(argument), json: { path } };
    if (action === 'flaky' && calls(path).length <= Number(argument)) return { status: 503, json: {} };
    return { json: { path, ...(body && { body: JSON.parse(body) }) } };
  });
  const calls = (prefix) => service.requests.filter(({ path }) => path.startsWith(prefix));
  const called = (prefix, times = 1) =>
    eventually(() => {
      if (calls(prefix).length < times) throw new Error(`${prefix} was called ${calls(prefix).length} times`);
    });
  return {
    ...service,
    calls,
    called,
    at: (path, rest = {}) => ({ url: service.url + path, ...rest }),
    release: (path) => called(path).then(() => held.get(path)()),
  };
}
