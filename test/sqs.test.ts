import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { consumeBatch } from '../packages/engine/sqs/consume.ts';
import { readMessage } from '../packages/engine/sqs/message.ts';
import { sqsQueue } from '../packages/engine/sqs/queue.ts';
import { serveFromSqs } from '../packages/engine/sqs/serve.ts';
import { startSqs } from './support/sqs.ts';

const tenant = randomUUID();
const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });
const envelopes = (count, extra = {}) =>
  Array.from({ length: count }, (_, index) => ({
    id: String(index + 1),
    root_id: randomUUID(),
    tenant_id: tenant,
    delay_seconds: 0,
    ...extra,
  }));

let sqs: Awaited<ReturnType<typeof startSqs>>;
let requests: Record<string, never[]>[];
let options: Parameters<typeof sqsQueue>[0];

beforeEach(async () => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  sqs = await startSqs();
  requests = [];
  const client = sqs.interceptedClient((input, send) => {
    requests.push(input);
    return send(input);
  });
  options = { queueUrl: sqs.queueUrl, client };
});
afterEach(() => sqs.close());

describe('sending', () => {
  test('goes in batches of ten, grouped by tenant, with only the id of the root run', async () => {
    const sent = envelopes(23);
    expect(await sqsQueue(options).send(sent)).toEqual(sent.map(({ id }) => id));

    expect(requests.map(({ Entries }) => Entries.length)).toEqual([10, 10, 3]);
    expect(requests[0].Entries[0]).toMatchObject({
      MessageBody: `{"root_id":"${sent[0].root_id}"}`,
      MessageGroupId: tenant,
    });
    expect(await sqs.count()).toBe(23);
  });

  test.each([
    [0, 0],
    [0.2, 1],
    [900, 900],
    [3600, 900],
  ])('a delay of %s s is sent as %s s', async (delay_seconds, DelaySeconds) => {
    await sqsQueue(options).send(envelopes(1, { delay_seconds }));
    expect(requests[0].Entries).toMatchObject([{ DelaySeconds }]);
  });

  test('an entry that fails under HTTP 200 is not reported as accepted', async () => {
    const client = sqs.interceptedClient(async (input, send) => ({
      ...(await send({ ...input, Entries: input.Entries.filter(({ Id }) => Id !== '2') })),
      Failed: [{ Id: '2', Code: 'InternalError', SenderFault: false }],
    }));
    expect(await sqsQueue({ ...options, client }).send(envelopes(3))).toEqual(['1', '3']);
  });

  test('a request that fails loses only its own batch', async () => {
    const client = sqs.interceptedClient((input, send) =>
      input.Entries[0].Id === '1' ? Promise.reject(new Error('throttled')) : send(input),
    );
    expect(await sqsQueue({ ...options, client }).send(envelopes(12))).toEqual(['11', '12']);
  });
});

describe('consuming', () => {
  /** A real receipt for each receive count. */
  async function deliveries(...receiveCounts) {
    await sqsQueue({ ...options, client: sqs.client }).send(envelopes(receiveCounts.length));
    return (await sqs.receive()).map(({ MessageId, ReceiptHandle, Body }, index) => ({
      id: MessageId,
      receipt: ReceiptHandle,
      body: Body,
      receiveCount: receiveCounts[index],
    }));
  }
  const consume = (batch, deliver, { leaseSeconds = 20, deadline = Number.POSITIVE_INFINITY } = {}) =>
    consumeBatch({ leaseSeconds, deliver }, batch, { ...options, deadline });

  test('a failure or a malformed message fails alone', async () => {
    const [good, bad, malformed] = await deliveries(1, 1, 1);
    malformed.body = '{"root_id": 7}';
    const { done, failed } = await consume([good, bad, malformed], async ({ root_id }) => {
      if (bad.body.includes(root_id)) throw new Error('the database is away');
    });
    expect(done).toEqual([good]);
    expect(new Set(failed)).toEqual(new Set([bad, malformed]));
  });

  test('first deliveries go together; then each redelivery goes alone, with finished work out of the queue', async () => {
    const seen = [];
    let running = 0;
    await consume(await deliveries(2, 1, 3, 1), async () => {
      running++;
      await nextTurn();
      const together = running;
      seen.push({ together, queued: await sqs.count() });
      running--;
    });
    expect(seen).toEqual([
      { together: 2, queued: 4 },
      { together: 2, queued: 4 },
      { together: 1, queued: 2 },
      { together: 1, queued: 1 },
    ]);
  });

  test('visibility is cut to just over the lease before work starts', async () => {
    const atStart = [];
    await consume(await deliveries(1), async () => atStart.push(...requests));
    expect(atStart).toMatchObject([{ Entries: [{ VisibilityTimeout: 30 }] }]);
  });

  test('visibility is renewed while work goes on, and the message comes back once it is not', async () => {
    const [delivery] = await deliveries(1);
    const failAfterRenewals = async () => {
      await eventually(() => expect(requests.length).toBeGreaterThan(2));
      throw new Error('the database is away');
    };
    await consume([delivery], failAfterRenewals, { leaseSeconds: 0.2 });
    expect(requests.length).toBeGreaterThan(2);
    await eventually(async () => expect(await sqs.receive()).toMatchObject([{ MessageId: delivery.id }]));
  });

  test('nothing is started after the deadline', async () => {
    const deliver = vi.fn();
    const batch = await deliveries(1);
    expect(await consume(batch, deliver, { deadline: Date.now() })).toEqual({ done: [], failed: batch });
    expect(deliver).not.toHaveBeenCalled();
  });

  test.each(['', 'null', '[]', '{', '{"root_id": "x"}'])('%j is no message', (body) => {
    expect(readMessage(body)).toBeUndefined();
  });

  test('the polling loop is not held up by a slow message, and waits for it when stopped', async () => {
    const [slow, ...quick] = envelopes(13);
    const delivered = new Set();
    let finishSlow = () => {};
    const server = serveFromSqs(
      {
        leaseSeconds: 20,
        async deliver({ root_id }) {
          delivered.add(root_id);
          if (root_id === slow.root_id) await new Promise<void>((resolve) => (finishSlow = resolve));
        },
      },
      options,
    );
    await sqsQueue(options).send([slow, ...quick]);
    await eventually(() => expect(delivered.size).toBe(13));

    const stopped = server.stop();
    finishSlow();
    await stopped;
    expect(await sqs.count()).toBe(0);
  });
});
