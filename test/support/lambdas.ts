import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Writable } from 'node:stream';
import { json, text } from 'node:stream/consumers';

// What Lambda's runtime gives a streaming handler. As there, the status and headers leave with the first write.
globalThis.awslambda = {
  streamifyResponse: (handler) => handler,
  HttpResponseStream: { from: (stream, prelude) => Object.assign(stream, { prelude }) },
};

export const lambdaContext = () => ({ awsRequestId: randomUUID(), getRemainingTimeInMillis: () => 900_000 });

async function listen(listener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}

/** Stands in for API Gateway: each HTTP request becomes one invocation of the api handler. */
export async function startGateway(handler, stagePath = '') {
  const server = await listen(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://gateway');
    const query = [...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]);
    const event = {
      httpMethod: request.method,
      path: pathname.slice(stagePath.length),
      multiValueHeaders: request.headersDistinct,
      multiValueQueryStringParameters: query.length ? Object.fromEntries(query) : null,
      body: (await text(request)) || null,
      isBase64Encoded: false,
      requestContext: { domainName: request.headers.host },
    };
    const stream = new Writable({
      write(chunk, _encoding, done) {
        if (!response.headersSent) response.writeHead(stream.prelude.statusCode, stream.prelude.headers);
        response.write(chunk);
        done();
      },
    });
    await handler(event, stream, lambdaContext()).catch(() => response.destroy());
    if (!response.headersSent) response.writeHead(502);
    response.end();
  });
  return { ...server, url: server.url + stagePath };
}

/** Stands in for an event source mapping: one invocation, after which whatever did not fail is deleted. */
export async function invokeWith(sqs, url, handler, messages) {
  const Records = messages.map(({ MessageId, ReceiptHandle, Body, Attributes }) => ({
    messageId: MessageId,
    receiptHandle: ReceiptHandle,
    body: Body,
    attributes: Attributes,
  }));
  const { batchItemFailures } = await handler({ Records }, lambdaContext());
  const hasFailed = ({ MessageId }) => batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === MessageId);
  for (const { ReceiptHandle } of messages.filter((message) => !hasFailed(message))) {
    await sqs.client.deleteMessage({ QueueUrl: url, ReceiptHandle });
  }
  return messages.filter(hasFailed);
}

/** Answers Secrets Manager's GetSecretValue from `secrets`, and records the ids that were asked for. */
export async function startSecretsManager(secrets) {
  const asked = [];
  const server = await listen(async (request, response) => {
    const { SecretId } = await json(request);
    asked.push(SecretId);
    const found = Object.hasOwn(secrets, SecretId);
    response.writeHead(found ? 200 : 400, { 'content-type': 'application/x-amz-json-1.1' });
    response.end(JSON.stringify(found ? { SecretString: secrets[SecretId] } : { __type: 'ResourceNotFoundException' }));
  });
  return { ...server, asked };
}
