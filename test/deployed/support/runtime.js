// One Lambda environment. It loads the handler that its argument names, and takes invocations from its parent.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';

const OUR_SETTING = /^(P8_|DATABASE_URL$)/;
const streaming = new WeakSet();

globalThis.awslambda = {
  streamifyResponse: (handler) => streaming.add(handler) && handler,
  HttpResponseStream: { from: (stream, prelude) => Object.assign(stream, { prelude }) },
};

process.env = new Proxy(process.env, {
  get(environment, name) {
    if (OUR_SETTING.test(String(name)) && !(name in environment)) process.send({ missing: name });
    return environment[name];
  },
});

async function load() {
  const [, path, name] = /^(.*)\.(\w+)$/.exec(process.argv[2]);
  const file = ['.js', '.mjs', '.cjs'].map((extension) => path + extension).find(existsSync);
  if (!file) throw new Error(`the asset has no module ${path}`);
  return (await import(pathToFileURL(file).href))[name];
}

async function invoke({ event, deadline, streams }) {
  const handler = await load();
  if (streaming.has(handler) !== streams) throw new Error('only one of the handler and its invoker streams');
  const context = { awsRequestId: randomUUID(), getRemainingTimeInMillis: () => deadline - Date.now() };
  if (!streams) return handler(event, context);
  const stream = new Writable({
    write: (chunk, _encoding, done) => process.send({ prelude: stream.prelude, chunk }, done),
  });
  await handler(event, stream, context);
}

process.on('disconnect', () => process.exit());
process.on('message', (invocation) =>
  invoke(invocation).then(
    (result) => process.send({ ended: true, result }),
    (error) => process.send({ ended: true, error: String(error) }),
  ),
);
