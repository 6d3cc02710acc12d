import { describe, expect, test } from 'vitest';
import { ann, getOrder, given, lastSeen, messagesOf, model, replies, server, shop } from './support/agents.ts';
import { clientFor } from './support/server.ts';
import { agUi, FRONTS, nextReply, typesOf, watcher } from './support/streams.ts';

const cancelOrder = { name: 'shop__cancelOrder', arguments: { id: 7 } };
const delegate = { name: 'agent__Clerk', arguments: { input: 'See to it' } };
const answer = (events, payload) => ({
  resume: events.at(-1).outcome.interrupts.map(({ id }) => ({ interruptId: id, status: 'resolved', payload })),
});

describe.each(FRONTS)('on %s', (_, url) => {
  const api = clientFor({ url, key: ann.key });

  test('reasoning, text, calls and results stream, and the next request adds only what is new', async () => {
    replies(
      { thinking: 'Hmm, an order', text: 'Looking.', calls: [getOrder(1)] },
      { text: 'Shipped.' },
      { text: 'Bye.' },
    );
    const client = agUi(url, 'Clerk');
    const events = await client.say('Where is it?');
    expect(typesOf(events).join(' ')).toBe(
      'RUN_STARTED REASONING_START REASONING_MESSAGE_START REASONING_MESSAGE_CONTENT REASONING_MESSAGE_END REASONING_END ' +
        'TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT TOOL_CALL_START TOOL_CALL_ARGS TEXT_MESSAGE_END TOOL_CALL_END ' +
        'TOOL_CALL_RESULT TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT TEXT_MESSAGE_END RUN_FINISHED',
    );
    expect(events.at(-1)).toMatchObject({ result: 'Shipped.', outcome: { type: 'success' } });

    const tools = [{ name: 'paint', description: 'In the browser.', parameters: {} }];
    await client.say('Thanks', { tools, context: [{ description: 'Page', value: '/orders' }] });
    const texts = ['Where is it?', 'Looking.', '{"path":"/orders/1"}', 'Shipped.'];
    expect(lastSeen().map(({ text }) => text)).toEqual([...texts, '<context>\nPage: /orders\n</context>\n\nThanks']);
    expect(model.requests.at(-1).tools.map(({ name }) => name)).not.toContain('paint');

    const second = agUi(url, 'Clerk', { threadId: client.agent.threadId });
    expect(typesOf(await second.run())).toEqual(['RUN_STARTED', 'MESSAGES_SNAPSHOT', 'RUN_FINISHED']);
    expect(second.agent.messages).toEqual(client.agent.messages.filter(({ role }) => role !== 'reasoning'));
    expect(second.texts()).toEqual([...texts, 'Thanks', 'Bye.']);
    expect(model.requests).toHaveLength(3);
  });

  test('a delta arrives before the model has finished, and a latecomer gets the whole reply once', async () => {
    const client = agUi(url, 'Slow');
    const running = client.say('Hi');
    const reply = await nextReply();
    reply.say('Good ');
    expect(await client.heard('TEXT_MESSAGE_CONTENT')).toMatchObject({ delta: 'Good ' });

    const late = FRONTS.map(([, front]) => watcher(front, client.events[0].metadata.run));
    const watching = late.map((each) => each.run());
    for (const each of late) await each.heard('TEXT_MESSAGE_END');
    reply.finish('morning');
    await Promise.all([running, ...watching]);
    for (const each of [client, ...late]) expect(each.texts()).toEqual(['Hi', 'Good morning']);
  });

  test('a client that has gone cancels nothing, and rejoins with the same messages', async () => {
    const client = agUi(url, 'Slow');
    const running = client.say('Hi');
    const reply = await nextReply();
    reply.say('Good ');
    await client.heard('TEXT_MESSAGE_CONTENT');
    client.agent.abortRun();
    await running.catch(() => {});

    const again = client.run();
    await client.heard('MESSAGES_SNAPSHOT');
    reply.finish('morning');
    expect((await again).at(-1).result).toBe('Good morning');
    expect(client.texts()).toEqual(['Hi', 'Good morning']);
    expect(await messagesOf(client.agent.threadId)).toHaveLength(2);
  });

  test('a failed attempt is closed and taken back, wherever the next one is made', async () => {
    const client = agUi(url, 'Slow');
    const running = client.say('Hi');
    const first = await nextReply();
    first.say('Wrong');
    await client.heard('TEXT_MESSAGE_CONTENT');
    first.breakOff();
    (await nextReply()).finish('Right');
    const text = ['TEXT_MESSAGE_START', 'TEXT_MESSAGE_CONTENT', 'TEXT_MESSAGE_END'];
    expect(typesOf(await running)).toEqual(['RUN_STARTED', ...text, 'MESSAGES_SNAPSHOT', ...text, 'RUN_FINISHED']);
    expect(client.texts()).toEqual(['Hi', 'Right']);
  });

  test('a repeated request starts no second turn, at once or after later ones', async () => {
    replies({ text: 'Once.' });
    const config = { threadId: crypto.randomUUID(), initialMessages: [{ id: 'q', role: 'user', content: 'Hi' }] };
    const twins = [agUi(url, 'Clerk', config), agUi(url, 'Clerk', config)];
    await Promise.all(twins.map((twin) => twin.run({ runId: 'same' })));
    await twins[0].say('More');
    const late = agUi(url, 'Clerk', config);
    await late.run({ runId: 'same' });
    for (const each of [twins[1], late]) expect(each.texts()).toEqual(['Hi', 'Once.']);
    expect(model.requests).toHaveLength(2);
  });

  test('a new thread takes the conversation that the client brings', async () => {
    replies({ text: 'Ann.' });
    const initialMessages = [
      { id: '1', role: 'user', content: [{ type: 'text', text: 'I am Ann' }] },
      { id: '2', role: 'assistant', content: 'Hello' },
    ];
    await agUi(url, 'Clerk', { initialMessages }).say('Who am I?');
    expect(lastSeen().map(({ role, text }) => `${role}: ${text}`)).toEqual([
      'user: I am Ann',
      'assistant: Hello',
      'user: Who am I?',
    ]);
  });

  test('a structured answer is the result, and neither it nor its repair is a call', async () => {
    replies({ answer: { order_no: 1 } }, { answer: { text: 'Late' } });
    const events = await agUi(url, 'Note').say('Note it');
    expect(events).toMatchObject([{ type: 'RUN_STARTED' }, { type: 'RUN_FINISHED', result: { text: 'Late' } }]);
  });

  test('a tool that fails is told to the model, and a turn that fails ends in one error', async () => {
    given.serve = () => 'reset';
    replies({ calls: [getOrder(1)] }, { error: { status: 400, message: 'no more' } });
    const client = agUi(url, 'Clerk');
    const events = await client.say('Hi');
    expect(lastSeen().at(-1)).toMatchObject({ role: 'tool', text: expect.stringMatching(/^Error: /) });
    expect(events.slice(-2)).toMatchObject([
      { type: 'TOOL_CALL_RESULT', metadata: { is_error: true } },
      { type: 'RUN_ERROR', code: 'run_failed', message: expect.stringContaining('no more') },
    ]);
    replies({ text: 'Back.' });
    await client.say('Again');
    expect(lastSeen().filter(({ role }) => role === 'user')).toMatchObject([{ text: 'Hi' }, { text: 'Again' }]);
  });

  test("a delegate's events are inside its call, live and from rows", async () => {
    replies({ calls: [delegate] }, { calls: [getOrder(2)] }, { text: 'Found.' }, { text: 'Done.' });
    const live = await agUi(url, 'Lead').say('Go');
    const read = await watcher(url, live[0].metadata.run).run();
    const expected =
      'TOOL_CALL_START TOOL_CALL_ARGS SUBAGENT_STARTED TOOL_CALL_START TOOL_CALL_ARGS TOOL_CALL_END TOOL_CALL_RESULT ' +
      'TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT TEXT_MESSAGE_END SUBAGENT_FINISHED TOOL_CALL_END TOOL_CALL_RESULT';
    for (const events of [live, read]) {
      expect(typesOf(events).join(' ')).toContain(expected);
      const { subagentRunId, ...started } = events.find(({ type }) => type === 'SUBAGENT_STARTED');
      expect(started).toMatchObject({ name: 'Clerk', parentToolCallId: live[1].toolCallId });
      const said = events.filter(
        (event) => event.type === 'TEXT_MESSAGE_CONTENT' && event.subagentRunId === subagentRunId,
      );
      expect(said.map(({ delta }) => delta).join('')).toBe('Found.');
    }
  });

  test.each([
    ['Clerk', true, [{ calls: [cancelOrder] }]],
    ['Clerk', false, [{ calls: [cancelOrder] }]],
    ['Lead', true, [{ calls: [delegate] }, { calls: [cancelOrder] }]],
  ])("%s's approval is an interrupt, which `resume` answers with %s", async (name, approved, script) => {
    replies(...script, { text: 'Done.' });
    const client = agUi(url, name);
    const asked = await client.say('Cancel it');
    expect(asked.at(-1).outcome.interrupts).toMatchObject([
      { metadata: { tool: 'shop__cancelOrder', arguments: { id: 7 } } },
    ]);
    const { threadId } = client.agent;
    const messages = [{ id: 'other', role: 'user', content: 'Hello?' }];
    expect((await api.post(`/v1/agents/${name}/ag-ui`, { threadId, runId: 'r', messages })).status).toBe(409);
    expect(shop.requests).toEqual([]);

    const resumed = await client.run(answer(asked, { approved }));
    expect(typesOf(resumed)).toContain('TOOL_CALL_RESULT');
    expect(typesOf(resumed).includes('SUBAGENT_FINISHED')).toBe(name === 'Lead');
    expect(resumed.at(-1).result).toBe('Done.');
    const texts = client.texts();
    await client.run(answer(asked, { approved }));
    expect(client.texts()).toEqual(texts);
    expect(shop.requests).toHaveLength(approved ? 1 : 0);
  });

  test('a cancelled run ends its stream as cancelled', async () => {
    const client = agUi(url, 'Slow');
    const running = client.say('Hi');
    (await nextReply()).say('Good ');
    await client.heard('TEXT_MESSAGE_CONTENT');
    await api.post(`/v1/runs/${client.events[0].metadata.run}/cancel`);
    expect((await running).at(-1).outcome).toEqual({ type: 'cancelled' });
  });

  test.each([
    ['Nobody', {}, 404, 'no agent named "Nobody"'],
    ['Manager', { messages: [] }, 404, 'no agent named "Manager"'],
    ['Clerk', { threadId: undefined }, 400, 'threadId: is required'],
    ['Clerk', { messages: [{ id: '1', role: 'user', content: ' ' }] }, 400, 'messages.0.content: must not be empty'],
    [
      'Clerk',
      { messages: [{ id: '1', role: 'user', content: [{ type: 'image' }] }] },
      400,
      'messages.0.content.0: only text',
    ],
    ['Clerk', { forwardedProps: { model: 'typo' } }, 400, 'none is named "typo"'],
    ['Clerk', { resume: [{ interruptId: 'x', status: 'resolved', payload: {} }] }, 400, 'resume.0.payload.approved'],
  ])('%s with %j is an HTTP error, and stores nothing', async (name, change, status, detail) => {
    const body = { threadId: 'refused', runId: 'r', messages: [{ id: '1', role: 'user', content: 'Hi' }], ...change };
    const reply = await api.post(`/v1/agents/${name}/ag-ui`, body);
    expect(reply).toMatchObject({ status, body: { detail: expect.stringContaining(detail) } });
    expect((await api.get('/v1/sessions/refused/messages')).status).toBe(404);
  });

  test("a workflow is watched as steps, with its agents' messages, by those who may see it", async () => {
    replies({ text: 'Yes.' });
    const steps = [
      { id: 'first', agent: 'Clerk', input: 'One?' },
      { id: 'go', needs: ['first'], signal: true },
      { id: 'last', needs: ['go'], agent: 'Clerk', input: 'Two?' },
    ];
    await server.apply({ kind: 'workflow', name: 'watched', steps });
    const { id } = await ann.start('watched');
    const client = watcher(url, id);
    const running = client.run();
    await client.heard('STEP_FINISHED');
    await ann.post(`/v1/runs/${id}/signals/go`, {});
    const story = (events) =>
      events
        .flatMap(({ type, stepName, role }) => (stepName ? `${type.slice(5)} ${stepName}` : (role ?? [])))
        .join(', ');
    const told =
      'STARTED first, user, assistant, FINISHED first, STARTED go, FINISHED go, STARTED last, user, assistant, FINISHED last';
    expect(story(await running)).toBe(told);
    expect(client.texts()).toEqual(['One?', 'Yes.', 'Two?', 'Yes.']);
    expect(story(await watcher(url, id).run())).toBe(told);

    const { key } = await server.user('acme', `bob-${crypto.randomUUID()}`);
    expect((await clientFor({ url, key }).get(`/v1/runs/${id}/events`)).status).toBe(404);
  });
});
