// Stands in for Lambda: a process takes one invocation at a time, and another is started when all are busy.
import { fork } from 'node:child_process';
import { join } from 'node:path';
import { REGION } from './template.ts';

const RUNTIME = new URL('runtime.js', import.meta.url);
/** Where Lambda keeps the authorities that sign Aurora's certificates. */
const RDS_BUNDLE = '/var/runtime/ca-cert.pem';

export const kindOf = ({ Handler }) => /([\w-]+)\.\w+$/.exec(Handler)[1];

export function createEnvironments({ folder, endpoint, trust, faults }) {
  const children = new Map();
  const invoked = new Set();

  function start(lambda) {
    const cwd = join(folder, `asset.${lambda.Code.S3Key.replace('.zip', '')}`);
    const given = lambda.Environment.Variables;
    const env = {
      ...given,
      // What Lambda adds. The key says whose call it is.
      AWS_REGION: REGION,
      AWS_LAMBDA_FUNCTION_NAME: lambda.Ref,
      AWS_ACCESS_KEY_ID: lambda.Ref,
      AWS_SECRET_ACCESS_KEY: 'made-up',
      LAMBDA_TASK_ROOT: cwd,
      // What keeps it on this machine.
      AWS_ENDPOINT_URL: endpoint,
      AWS_EC2_METADATA_DISABLED: 'true',
      NODE_EXTRA_CA_CERTS: given.NODE_EXTRA_CA_CERTS === RDS_BUNDLE ? trust.withRds : trust.public,
    };
    const stdio = ['ignore', 'ignore', 'inherit', 'ipc'];
    const child = fork(RUNTIME, [lambda.Handler], { cwd, env, stdio, execArgv: [], serialization: 'advanced' });
    child.on('exit', () => children.delete(child));
    child.on('message', ({ missing }) => {
      if (missing) faults.add(`${kindOf(lambda)} reads the setting ${missing}, which the template does not give`);
    });
    return child;
  }

  /** With `stream`, the response is streamed into it. */
  async function invoke(lambda, event, stream?) {
    const child = [...children].find(([, idleAs]) => idleAs === lambda.id)?.[0] ?? start(lambda);
    children.set(child, undefined);
    invoked.add(kindOf(lambda));
    const timeout = (lambda.Timeout ?? 3) * 1000;
    const timer = setTimeout(() => child.kill('SIGKILL'), timeout);

    const { result, error } = await new Promise((resolve) => {
      const died = () => resolve({ error: 'its process ended' });
      const heard = (message) => {
        if (message.chunk) Object.assign(stream, { prelude: message.prelude }).write(message.chunk);
        if (!message.ended) return;
        child.off('message', heard).off('exit', died);
        if (!child.killed) children.set(child, lambda.id);
        resolve(message);
      };
      child.on('message', heard).on('exit', died);
      child.send({ event, deadline: Date.now() + timeout, streams: Boolean(stream) });
    });
    clearTimeout(timer);
    if (error) throw new Error(`${kindOf(lambda)} failed: ${error}`);
    return result;
  }

  function killAll() {
    for (const child of children.keys()) child.kill('SIGKILL');
    children.clear();
  }

  return { invoke, invoked, killAll };
}
