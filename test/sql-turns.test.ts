import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ann, ask, given, lastSeen, model, replies, server } from './support/agents.ts';
import { describeOnPostgres } from './support/database.ts';
import { linkedLogin } from './support/logins.ts';

describe('the general agent', () => {
  const path = '/v1/definitions/agent/General';
  const compiled = async () => {
    const rows = await server.admin(
      `select compiled::text from p8_core.definition_versions where name = 'General' order by version desc limit 1`,
    );
    return JSON.parse(rows[0].compiled);
  };

  test('answers with the default model, can be replaced, and comes back when its replacement is deleted', async () => {
    given.script = ({ system, api }) => ({ text: `${api}: ${system}` });
    const builtIn = (await ask('General')).output;
    expect(builtIn).toMatch(/^openai-chat: You answer questions/);

    await server.apply({ kind: 'agent', name: 'General', description: 'Ours.', model: 'anthropic' });
    await server.admin('select p8_core.define_general_agent()');
    expect((await ask('General')).output).toMatch(/^anthropic: Ours\./);

    expect((await server.delete(path)).status).toBe(204);
    expect((await ask('General')).output).toBe(builtIn);
  });

  test('is what its own document compiles to', async () => {
    const builtIn = await compiled();
    expect((await server.apply((await server.get(path)).body.document)).items).toMatchObject([{ changed: true }]);
    expect(builtIn).toEqual(await compiled());
  });
});

describeOnPostgres('a turn from SQL', () => {
  let sql;
  beforeAll(async () => {
    sql = await linkedLogin(server, 'acme', 'ann');
  });
  afterAll(() => sql.end());
  const first = async (statement) => (await sql.query(statement)).rows[0];

  test('p8.run starts it as the login’s user, with the limit, model, agent and session given', async () => {
    replies({ text: 'Hello' });
    for (const question of ['One', 'Two']) {
      const { run } = await first(`select p8.run('${question}', 5, 'anthropic', 'Clerk', 'sql')`);
      expect(await ann.finished(run)).toMatchObject({ workflow: 'Clerk', output: 'Hello' });
    }
    expect(model.requests[1].api).toBe('anthropic');
    expect(lastSeen().map(({ text }) => text)).toEqual(['One', 'Hello', 'Two']);

    replies({ calls: [{ name: 'none' }] });
    const { run } = await first(`select p8.run('Loop', 2)`);
    expect(await ann.finished(run)).toMatchObject({
      workflow: 'General',
      error: expect.stringContaining('limit of 2'),
    });
  });

  test('p8.percolate gives the answer, the error, or the id when time is up', async () => {
    replies({ text: 'Dublin' }, { answer: { text: 'Noted' } }, { stop: 'refusal', text: 'No' });
    expect(await first(`call p8.percolate('The capital?', 'anthropic')`)).toMatchObject({ answer: 'Dublin' });
    expect((await first(`call p8.percolate('Note it', agent => 'Note')`)).answer).toBe('{"text": "Noted"}');
    expect(await first(`call p8.percolate('Misbehave')`)).toMatchObject({
      answer: null,
      status: 'failed',
      error: expect.stringContaining('refused'),
    });

    let late;
    const gaveUp = new Promise((resolve) => {
      given.script = () => gaveUp.then(() => ({ text: 'Late' }));
      late = first(`call p8.percolate('Slow', timeout => '100 ms')`).finally(resolve);
    });
    const { answer, status, run_id } = await late;
    expect([answer, status]).toEqual([null, 'running']);
    expect((await ann.finished(run_id)).output).toBe('Late');
  });

  test.each([
    ['null', 'question: must not be empty'],
    [`' '`, 'question: must not be empty'],
    [`'Hi', 0`, 'limit: must be from 1'],
    [`'Hi', model => 'nope'`, 'none is named "nope"'],
    [`'Hi', model => 'vectors'`, 'is no chat model'],
    [`'Hi', agent => 'Manager'`, 'there is no agent named "Manager"'],
    [`'Hi', session => ''`, 'session: must have'],
  ])('p8.run(%s) is refused', async (args, message) => {
    await expect(sql.query(`select p8.run(${args})`)).rejects.toThrow(message);
  });
});
