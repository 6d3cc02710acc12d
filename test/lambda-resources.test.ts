import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { connectionConfig } from '../functions/resources/connection.ts';
import { credentialsUnder } from '../functions/resources/secrets.ts';
import { setting } from '../functions/resources/settings.ts';
import { startSecretsManager } from './support/lambdas.ts';

const stored = { 'P/credentials/TOKEN': 'one', OperatorKey: 'not for steps' };
let secrets: Awaited<ReturnType<typeof startSecretsManager>>;

function setEnvironment(values) {
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
}

beforeAll(async () => {
  secrets = await startSecretsManager(stored);
  setEnvironment({
    AWS_ENDPOINT_URL: secrets.url,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_PROFILE: undefined,
  });
  vi.useFakeTimers({ toFake: ['Date'] });
});
afterAll(() => secrets.close());

test('a credential is read once for many steps, and again after a minute', async () => {
  const read = credentialsUnder('P/credentials/');
  expect(await Promise.all([read('TOKEN'), read('TOKEN')])).toEqual(['one', 'one']);
  expect(secrets.asked).toEqual(['P/credentials/TOKEN']);

  stored['P/credentials/TOKEN'] = 'two';
  vi.advanceTimersByTime(60_000);
  expect(await read('TOKEN')).toBe('two');
});

test('a credential is looked for under the prefix alone, and works as soon as it is made', async () => {
  const read = credentialsUnder('P/credentials/');
  expect(await read('OperatorKey')).toBeUndefined();
  stored['P/credentials/OperatorKey'] = 'new';
  expect(await read('OperatorKey')).toBe('new');
});

test('IAM sign-in verifies TLS, and signs a new token for each connection', async () => {
  setEnvironment({ DATABASE_URL: 'postgres://p8_api_login@proxy.invalid:5432/percolate', P8_DATABASE_SIGN_IN: 'iam' });
  const config = connectionConfig();
  expect(config).toMatchObject({ user: 'p8_api_login', database: 'percolate', ssl: { rejectUnauthorized: true } });

  const token = await config.password();
  expect(token).toMatch(/^proxy\.invalid:5432\/\?Action=connect&DBUser=p8_api_login&.*X-Amz-Signature=/);
  vi.advanceTimersByTime(1000);
  expect(await config.password()).not.toBe(token);
});

test.each([
  ['P8_QUEUE_URL', '', 'the setting P8_QUEUE_URL is missing'],
  ['DATABASE_URL', 'mysql://root:secret@host', 'the setting DATABASE_URL must be a postgres:// URL'],
  ['P8_CREDENTIALS_PREFIX', 'P', 'the setting P8_CREDENTIALS_PREFIX must be the start of a secret name, ending in "/"'],
])('%s=%s is refused by name', (name, value, message) => {
  setEnvironment({ [name]: value });
  expect(() => setting(name)).toThrow(new Error(message));
});
