// What goes on all through the fault test: Lambda's event sources and schedule, and a user's worker.
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../../../packages/values/errors.ts';
import { chance, dealer } from './chance.ts';
import { RunnerDied } from './runners.ts';

const RUNNERS = 4;
const GRACE_SECONDS = 3;
const MESSAGE_FAULTS = ['dropped', 'duplicated', 'delayed', 'throttled', ...Array(16).fill(undefined)];

/** Starts the loops, and returns what stops them. `count` is told of each fault. */
export function startBackground(stack, worker, { seed, count }) {
  const { sqs } = stack;
  const nextFault = dealer(MESSAGE_FAULTS, chance(seed, 'messages'));
  const faults = new Map();
  let stopped = false;

  async function repeat(work) {
    while (!stopped) await work();
  }

  /** Whether the message gets through to a runner. */
  async function tamperWith(message) {
    const { MessageId, Body, ReceiptHandle, Attributes } = message;
    if (Attributes.ApproximateReceiveCount === '1') faults.set(MessageId, nextFault());
    const fault = faults.get(MessageId);
    if (!fault) return true;
    // As when Lambda is at its limit: no runner sees it, until it is a dead letter.
    if (fault === 'throttled') return sqs.release(message).then(() => false);

    faults.delete(MessageId);
    count(`messages ${fault}`);
    const copy = { QueueUrl: sqs.queueUrl, MessageBody: Body, DelaySeconds: fault === 'delayed' ? 2 : 0 };
    if (fault !== 'dropped') await sqs.client.sendMessage(copy);
    if (fault !== 'duplicated') await sqs.client.deleteMessage({ QueueUrl: sqs.queueUrl, ReceiptHandle });
    return fault === 'duplicated';
  }

  async function feedOneRunner() {
    const runner = await stack.runners.start();
    while (!stopped) {
      const batch = [];
      for (const message of await sqs.receive(sqs.queueUrl, 1)) if (await tamperWith(message)) batch.push(message);
      if (batch.length > 0 && (await stack.invoke(runner, batch)) === 'died') return;
    }
  }

  async function handleDeadLetters() {
    count('dead letters', (await stack.handleDeadLetters(1)).length);
  }

  async function tick() {
    await stack.engine.tick({ graceSeconds: GRACE_SECONDS }).catch((error) => {
      if (!(error instanceof Refusal && error.kind === 'unavailable')) throw error;
    });
    await sleep(1000);
  }

  // The worker sits on some leases, and reports them only once it has been given the same step again.
  const oversleeps = dealer([true, false, false], chance(seed, 'worker'));
  const overslept = new Map();
  const complete = ({ lease, attempt }) => worker.post(`/v1/leases/${lease}/complete`, { result: { attempt } });
  async function work() {
    for (const job of (await worker.post('/v1/leases', { queue: 'default', limit: 10 })).body.items ?? []) {
      const stale = overslept.get(job.idempotency_key);
      overslept.delete(job.idempotency_key);
      if (stale && (await complete(stale)).status < 500) count('late results from workers');
      if (oversleeps()) overslept.set(job.idempotency_key, job);
      else await complete(job);
    }
    await sleep(200);
  }

  const replaceRunner = () => feedOneRunner().catch((error) => error instanceof RunnerDied || Promise.reject(error));
  const loops = Promise.all([...Array(RUNNERS).fill(replaceRunner), handleDeadLetters, tick, work].map(repeat));
  return () => {
    stopped = true;
    return loops;
  };
}
