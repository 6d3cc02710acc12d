// The api and runner handlers in this process, with an SQS emulator between them and a count of all that they use.
import { PassThrough } from 'node:stream';
import { json } from 'node:stream/consumers';
import { SQS, type SQSClientConfig } from '@aws-sdk/client-sqs';
import type { APIGatewayProxyEvent, Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { buildApp } from 'fauxqs';
import { apiHandler } from '../../functions/handlers/api.ts';
import { runnerHandler } from '../../functions/handlers/runner.ts';
import { Database, type Driver } from '../../packages/database/database.ts';
import { engineOn, lambdaContext } from './lambda-engine.ts';
import { expectCount } from './measure.ts';

const MOST_BATCHES = 1000;
/** A statement may first call a seal, such as `act_as`. The routine is the call whose result it returns. */
const ROUTINE = /to_json\(p8_core\.(\w+)/;

export interface Lambdas {
  /** Each use so far: `routine NAME`, `request`, `message` or `invocation`. */
  uses: string[];
  post(path: string, body: string): Promise<unknown>;
  /** Invokes the runner, or one `elsewhere`, until the queue is empty. Receiving and deleting are Lambda's own, and are not counted. */
  drain(elsewhere?: (event: SQSEvent) => Promise<SQSBatchResponse>): Promise<void>;
  queue: { queueUrl: string; config: SQSClientConfig };
  close(): Promise<unknown>;
}

export async function startLambdas(driver: Driver, key: string): Promise<Lambdas> {
  const runtime = {
    streamifyResponse: (handler: unknown) => handler,
    HttpResponseStream: { from: (to: unknown) => to },
  };
  Object.assign(globalThis, { awslambda: runtime });
  process.env.AWS_EC2_METADATA_DISABLED = 'true';
  const uses: string[] = [];

  const emulator = buildApp({ logger: false });
  const config = {
    endpoint: await emulator.listen({ host: '127.0.0.1', port: 0 }),
    region: 'us-east-1',
    credentials: { accessKeyId: 'bench', secretAccessKey: 'bench' },
    useQueueUrlAsEndpoint: false,
  };
  const [poller, client] = [new SQS(config), new SQS(config)];
  client.middlewareStack.add((next) => (request) => {
    uses.push('request');
    return next(request);
  });
  const { QueueUrl = '' } = await poller.createQueue({ QueueName: 'work' });

  const database = new Database({
    cancelsStatements: driver.cancelsStatements,
    close: () => driver.close(),
    query(sql, parameters) {
      uses.push(`routine ${ROUTINE.exec(sql)?.[1]}`);
      return driver.query(sql, parameters);
    },
  });
  const sqs = { queueUrl: QueueUrl, client };
  const engines = [engineOn(database, sqs), engineOn(database, sqs)] as const;
  const [api, runner] = [apiHandler(engines[0]), runnerHandler(engines[1], sqs)];

  function invocation(): Context {
    uses.push('invocation');
    return lambdaContext();
  }

  return {
    uses,
    async post(path, body) {
      const multiValueHeaders = { authorization: [`Bearer ${key}`], 'content-type': ['application/json'] };
      const event = { httpMethod: 'POST', path, body, multiValueHeaders, requestContext: { domainName: 'localhost' } };
      const stream = Object.assign(new PassThrough(), { setContentType() {} });
      const [reply] = await Promise.all([
        json(stream),
        api(event as unknown as APIGatewayProxyEvent, stream, invocation()),
      ]);
      return reply;
    },
    queue: { queueUrl: QueueUrl, config },
    async drain(elsewhere) {
      for (let batch = 0; batch < MOST_BATCHES; batch++) {
        const { Messages = [] } = await poller.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
        if (Messages.length === 0) return;
        uses.push(...Messages.map(() => 'message'));
        const attributes = { ApproximateReceiveCount: '1' };
        const Records = Messages.map((one) => ({
          messageId: one.MessageId,
          receiptHandle: one.ReceiptHandle,
          body: one.Body,
          attributes,
        }));
        const { batchItemFailures } = await (elsewhere ?? runner)({ Records } as SQSEvent, invocation());
        expectCount('failed messages', batchItemFailures.length, 0);
        for (const { ReceiptHandle } of Messages) await poller.deleteMessage({ QueueUrl, ReceiptHandle });
      }
    },
    close: () =>
      Promise.all([...engines.flatMap((engine) => [engine.close(), engine.network.close()]), emulator.close()]),
  };
}
