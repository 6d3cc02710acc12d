import { Readable } from 'node:stream';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { createGuard, guardLookup } from '../packages/outbound/guard.ts';
import { createNetwork } from '../packages/outbound/network.ts';
import { redact } from '../packages/outbound/redact.ts';
import { environmentSecrets } from '../packages/outbound/secrets.ts';
import { failureOfStatus } from '../packages/outbound/status.ts';
import { fillUrl } from '../packages/outbound/url-template.ts';
import { type ServiceHandler, startService } from './support/http-service.ts';

const MB = 1024 * 1024;
const SECRET = 's3cr/et+"key"=';
const secrets = environmentSecrets({ P8_SECRET_CRM: `${SECRET}\n`, OPENAI_API_KEY: 'made-up', DATABASE_URL: 'hidden' });

let answer: ServiceHandler;
const service = await startService((request) => answer(request));
const other = await startService(() => ({ body: 'other' }));
const named = (server, host) => server.url.replace('127.0.0.1', host);

function lookup(host, options, callback) {
  if (host === 'missing.test') return callback(Object.assign(new Error('not found'), { code: 'ENOTFOUND' }));
  return options.all ? callback(null, [{ address: '127.0.0.1', family: 4 }]) : callback(null, '127.0.0.1', 4);
}
const networks = [true, false].map((allowLoopback) =>
  createNetwork({ secrets, lookup, allowLoopback, allowedHosts: ['Listed.test'] }),
);
const [local, deployed] = networks.map((network) => network.forTenant('tenant'));

const send = (url, more = {}, outbound = local) =>
  outbound.send({ url: new URL(url), method: 'GET', maxBytes: MB, signal: new AbortController().signal, ...more });
const failureOf = (call) =>
  call.then(
    () => expect.unreachable(),
    ({ message, traits }) => ({ message, retryable: !!traits.retryable, uncertain: !!traits.uncertain }),
  );
const redirectOnce = (status, location) => () =>
  service.requests.length === 1 ? { status, headers: { location } } : { body: 'here' };

beforeEach(() => {
  answer = () => ({ body: 'ok' });
  service.requests.length = 0;
  other.requests.length = 0;
});
afterAll(() => Promise.all([service, other, ...networks].map((part) => part.close())));

describe('the address guard', () => {
  const guard = createGuard({ allowLoopback: true, allowedHosts: ['crm.internal', '10.9.9.9', '[FD00:0::9]'] });

  test.each(
    `0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: fe80::1
     fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::ffff:a00:1 ::a00:1 64:ff9b::a00:1 2002:a00:1:: 2001::1`.split(/\s+/),
  )('classes %s as not public', (address) => {
    expect(guard('api.test', address)?.message).toMatch(/^api.test is not a public address.*P8_ALLOWED_HOSTS/);
  });

  test.each([
    ['api.test', '172.32.0.1'],
    ['api.test', '2600::1'],
    ['CRM.internal.', '10.0.0.1'],
    ['10.9.9.9', '10.9.9.9'],
    ['fd00::9', 'fd00::9'],
  ])('lets %s at %s pass', (host, address) => expect(guard(host, address)).toBeUndefined());

  test('refuses a name when any one of its addresses is private', async () => {
    const found = ['172.32.0.1', '10.0.0.1'].map((address) => ({ address, family: 4 }));
    const guarded = guardLookup(guard, (_host, _options, callback) => callback(null, found));
    const error = await new Promise((resolve) => guarded('api.test', { all: true }, resolve));
    expect(error.message).toContain('(private)');
  });

  test('names a listed host that could never match', () => {
    expect(() => createGuard({ allowLoopback: false, allowedHosts: ['http://crm:80'] })).toThrow('"http://crm:80"');
  });

  test.each(['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'api.test'])(
    'does not dial %s',
    async (host) => {
      const refused = { message: expect.stringContaining('P8_ALLOWED_HOSTS'), retryable: false, uncertain: false };
      expect(await failureOf(send(named(service, host), {}, deployed))).toEqual(refused);
      expect(await failureOf(deployed.stream({ url: new URL(named(service, host)), method: 'GET' }))).toEqual(refused);
      expect(service.requests).toEqual([]);
    },
  );

  test('dials a listed host, and checks where it redirects to', async () => {
    answer = redirectOnce(302, other.url);
    expect((await failureOf(send(named(service, 'listed.test'), {}, deployed))).message).toContain('(loopback)');
    expect([service.requests.length, other.requests.length]).toEqual([1, 0]);
  });
});

describe('redirects', () => {
  const post = { method: 'POST', body: '{}', headers: { 'X-Own': 'mine', 'Content-Type': 'application/json' } };

  test.each([
    [301, 'POST', '{}'],
    [302, 'GET', ''],
    [303, 'GET', ''],
    [307, 'POST', '{}'],
  ])('a %i on the same origin leads to a %s with the credential', async (status, method, body) => {
    answer = redirectOnce(status, '/next');
    expect((await send(service.url, { ...post, credential: { ref: 'CRM' } })).text).toBe('here');
    const headers = { 'x-own': 'mine', authorization: `Bearer ${SECRET}` };
    expect(service.requests[1]).toMatchObject({ method, body, path: '/next', headers });
  });

  test.each([undefined, { header: 'X-Key' }, { query: 'key' }])(
    'another origin gets no secret from %j',
    async (placement) => {
      answer = ({ path }) => ({ status: 307, headers: { location: other.url + path } });
      await send(`${service.url}/a?page=2`, { ...post, credential: { ref: 'CRM', placement } });
      expect(JSON.stringify(service.requests)).toContain('s3cr');
      expect(other.requests).toMatchObject([{ path: '/a?page=2', body: '{}' }]);
      expect(JSON.stringify(other.requests)).not.toMatch(/s3cr|mine/);
    },
  );

  test.each([undefined, { header: 'X-Key' }, { query: 'key' }])(
    'a chain that comes back does not get %j again',
    async (placement) => {
      const away = named(service, 'away.test');
      const hops = { '/a': `${away}/b`, '/b': `${service.url}/c`, '/c': '/d' };
      answer = ({ path }) => {
        const location = hops[path.slice(0, 2)];
        return location ? { status: 307, headers: { location: location + path.slice(2) } } : { body: 'here' };
      };
      await send(`${service.url}/a`, { ...post, credential: { ref: 'CRM', placement } });
      const [first, ...later] = service.requests;
      expect(JSON.stringify(first)).toContain('s3cr');
      expect(later.map(({ path }) => path)).toEqual(['/b', '/c', '/d']);
      expect(JSON.stringify(later)).not.toMatch(/s3cr|mine/);
    },
  );

  test.each([
    ['in a return address', (path) => `/login?next=${encodeURIComponent(path)}`],
    ['under another name', (path) => path.replace('key=', 'token=')],
    ['in the path', () => `/${encodeURIComponent(SECRET)}`],
  ])('a redirect to another origin with the secret %s is not followed', async (_, target) => {
    answer = ({ path }) => ({ status: 302, headers: { location: other.url + target(path) } });
    const { message } = await failureOf(send(service.url, { credential: { ref: 'CRM', placement: { query: 'key' } } }));
    expect(message).toBe(`GET ${service.url}/: it redirects to another origin with the credential in the URL`);
    expect(other.requests).toEqual([]);
  });

  test('a loop ends', async () => {
    answer = () => ({ status: 302, headers: { location: '/' } });
    expect(await failureOf(send(service.url))).toMatchObject({
      message: expect.stringContaining('more than 5 times'),
      retryable: false,
    });
    expect(service.requests).toHaveLength(6);
  });

  test('a repeated Location is followed only if it names one place', async () => {
    answer = redirectOnce(307, ['/b', '/b']);
    await send(service.url);
    expect(service.requests.splice(0).map(({ path }) => path)).toEqual(['/', '/b']);
    answer = redirectOnce(307, ['/b', '/c']);
    expect((await send(service.url)).status).toBe(307);
  });

  test.each([
    ['too large', { body: Buffer.alloc(2 * MB) }],
    ['cut off', { body: 'a', headers: { 'content-length': 9, connection: 'close' } }],
    ['stalled', { body: 'a', headers: { 'content-length': 9 } }],
  ])('one whose body is %s is followed', async (_, { body, headers }) => {
    answer = ({ path }) =>
      path === '/' ? { status: 302, body, headers: { ...headers, location: '/b' } } : { body: 'here' };
    expect((await send(service.url)).text).toBe('here');
  });

  test('a stream follows none', async () => {
    answer = redirectOnce(307, other.url);
    expect(
      (await local.stream({ url: new URL(service.url), method: 'GET', headers: { 'x-own': 'mine' } })).status,
    ).toBe(307);
    expect([service.requests[0].headers['x-own'], other.requests]).toEqual(['mine', []]);
  });
});

describe('secrets', () => {
  test('only prefixed variables and the provider keys can be read', async () => {
    expect(await local.secret('OPENAI_API_KEY', service.url)).toBe('made-up');
    await expect(local.secret('DATABASE_URL', service.url)).rejects.toThrow('P8_SECRET_DATABASE_URL');
  });

  test.each([undefined, { query: 'key' }, { header: 'authorization', base64: true }])(
    'an echo of %j is redacted',
    async (placement) => {
      answer = ({ path, headers }) => {
        const echo = headers.authorization ?? path;
        return { headers: { 'x-echo': echo }, json: { echo } };
      };
      const { text, headers } = await send(service.url, { credential: { ref: 'CRM', placement } });
      for (const echo of [JSON.parse(text).echo, headers['x-echo']]) {
        expect(echo).toMatch(/^(Bearer |\/\?key=)?\[redacted\]$/);
      }
    },
  );

  test('any secret is found, however it is escaped', async () => {
    const escapedSlashes = (text) => JSON.stringify(text).slice(1, -1).replaceAll('/', '\\/');
    const unicode = (text) => text.replace(/\W/g, (found) => `\\u00${found.charCodeAt(0).toString(16)}`);
    const property = fc.property(fc.string(), (middle) => {
      const secret = `key${middle}end`;
      for (const spell of [String, escapedSlashes, unicode, encodeURIComponent]) {
        expect(redact(`<${spell(secret)}>`, secret)).toBe('<[redacted]>');
      }
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe('failures', () => {
  test('a call that never connected can be retried, and had no effect', async () => {
    const closed = await startService(() => ({}));
    await closed.close();
    expect(await failureOf(send(`${closed.url}/a?token=hush`))).toEqual({
      message: `GET ${closed.url}/a: could not connect to ${new URL(closed.url).host} (ECONNREFUSED)`,
      retryable: true,
      uncertain: false,
    });
    expect(await failureOf(send(named(service, 'missing.test')))).toMatchObject({ retryable: true, uncertain: false });
  });

  test.each(['reset', 'hang'])('after a %s the effect is unknown', async (ending) => {
    const timeout = new AbortController();
    answer = () => {
      if (ending === 'hang') timeout.abort(new Error('timed out'));
      return ending;
    };
    const failure = await failureOf(send(service.url, { signal: timeout.signal }));
    expect(failure).toMatchObject({ retryable: true, uncertain: true });
  });

  test('the signal ends a call that is still connecting', async () => {
    const timeout = new AbortController();
    const stuck = createNetwork({ secrets, allowLoopback: true, allowedHosts: [], lookup: () => timeout.abort() });
    const call = send(named(service, 'slow.test'), { signal: timeout.signal }, stuck.forTenant('tenant'));
    expect((await failureOf(call)).message).toContain('aborted');
    await stuck.close();
  });

  test.each([
    [400, false, false],
    [408, true, true],
    [429, true, false],
    [503, true, true],
  ])('HTTP %i: retryable %s, uncertain %s', (status, retryable, uncertain) => {
    const { message, traits } = failureOfStatus(status, {}, `\n\u001b${'x'.repeat(9000)}`);
    expect([message, traits]).toEqual([`HTTP ${status}: ${'x'.repeat(500)}…`, { retryable, uncertain }]);
  });

  test('Retry-After is seconds or a date, and at most a day', () => {
    const wait = (value) => failureOfStatus(429, { 'retry-after': value }, '').traits.retryAfterSeconds;
    const past = 'Wed, 21 Oct 2015 07:28:00 GMT';
    expect(['7', past, '9'.repeat(30), 'soon'].map(wait)).toEqual([7, 0, 86_400, undefined]);
    expect(wait(new Date(Date.now() + 3_600_000).toUTCString())).toBeCloseTo(3600, -2);
  });
});

describe('reading a reply', () => {
  test.each([
    [{ 'content-type': 'text/plain; charset="ISO-8859-1"' }, Buffer.from('café', 'latin1')],
    [{ 'content-type': 'text/plain; charset=utf-16le' }, Buffer.from('\uFEFFcafé', 'utf16le')],
    [{}, Buffer.from('\uFEFFcafé')],
    [{ 'content-encoding': 'gzip' }, gzipSync('café')],
    [{ 'content-encoding': 'br' }, brotliCompressSync('café')],
  ])('decodes %j', async (headers, body) => {
    answer = () => ({ headers, body });
    expect((await send(service.url)).text).toBe('café');
  });

  test('takes a body of just the limit, and not a byte more, compressed or not', async () => {
    answer = () => ({ body: Buffer.alloc(MB) });
    expect((await send(service.url)).text).toHaveLength(MB);
    const over = Buffer.alloc(MB + 1);
    for (const reply of [{ body: over }, { body: gzipSync(over), headers: { 'content-encoding': 'gzip' } }]) {
      answer = () => reply;
      const message = expect.stringContaining('limit of 1 MB');
      expect(await failureOf(send(service.url))).toEqual({ message, retryable: false, uncertain: true });
    }
  });

  test('hangs up at the limit', async () => {
    const body = Readable.from(Array(200).fill(Buffer.alloc(MB)));
    const closed = new Promise((resolve) => body.on('close', resolve));
    answer = () => ({ body });
    await expect(send(service.url)).rejects.toThrow('limit of 1 MB');
    await closed;
    expect(body.readableEnded).toBe(false);
  });
});

test('no value changes the shape of a URL', async () => {
  const value = fc.string({ minLength: 1, unit: fc.constantFrom(...'./\\?#&=%2e@:; \t\né') });
  const property = fc.property(value, (text) => {
    fc.pre(text !== '.' && text !== '..');
    const { pathname, searchParams, origin } = fillUrl(['https://api.test/a/', text, '/b?q=', text, '']);
    expect(pathname.split('/').map(decodeURIComponent)).toEqual(['', 'a', text, 'b']);
    expect([origin, ...searchParams]).toEqual(['https://api.test', ['q', text]]);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
