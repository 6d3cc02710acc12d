import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { setDefaultCACertificates } from 'node:tls';
import { brotliCompressSync, constants, createGzip, gzipSync } from 'node:zlib';
import { afterAll, describe, expect, test } from 'vitest';
import { createNetwork } from '../packages/outbound/network.ts';
import { makeCertificate } from './deployed/support/aurora.ts';
import { type ServiceHandler, startService } from './support/http-service.ts';
import { cleanUp, scratchFolder } from './support/process.ts';

let answer: ServiceHandler;
const service = await startService((request) => answer(request));
const network = createNetwork({ allowLoopback: true, allowedHosts: [] });
const local = network.forTenant('tenant');
afterAll(() => Promise.all([service.close(), network.close(), cleanUp()]));

describe('a streamed reply', () => {
  const stream = (signal?: AbortSignal) => local.stream({ url: new URL(service.url), method: 'GET', signal });
  function unending(headers = {}, body = new PassThrough()) {
    answer = () => ({ headers, body });
    body.write('first');
    return { body, closed: new Promise((resolve) => body.on('close', resolve)) };
  }
  const next = async (reader) => Buffer.from((await reader.read()).value).toString();

  const ENCODINGS = [
    [{}, () => new PassThrough()],
    [{ 'content-encoding': 'gzip' }, () => createGzip({ flush: constants.Z_SYNC_FLUSH })],
  ];

  test.each(ENCODINGS)('is read piece by piece with %j', async (headers, open) => {
    const { body } = unending({ ...headers, 'x-twice': ['a', 'b'] }, open());
    const response = await stream();
    const reader = response.body.getReader();
    expect([response.headers.get('x-twice'), await next(reader)]).toEqual(['a, b', 'first']);
    body.end('last');
    expect([await next(reader), (await reader.read()).done]).toEqual(['last', true]);
  });

  test.each(['cancelled', 'aborted'].flatMap((how) => ENCODINGS.map((encoding) => [how, ...encoding])))(
    'hangs up when it is %s, with %j',
    async (how, headers, open) => {
      const { closed } = unending(headers, open());
      const stop = new AbortController();
      const reader = (await stream(stop.signal)).body.getReader();
      await next(reader);
      if (how === 'cancelled') await reader.cancel();
      else stop.abort(new Error('no more'));
      await closed;
      expect(await reader.read().catch(String)).toEqual(how === 'cancelled' ? { done: true } : 'Error: no more');
    },
  );

  test.each(ENCODINGS)('hangs up when it is cancelled before any read, with %j', async (headers, open) => {
    const { body, closed } = unending(headers, open());
    await (await stream()).body.cancel();
    await closed;
    expect(body.destroyed).toBe(true);
  });

  test.each(ENCODINGS)('hangs up when it is cancelled during a read, with %j', async (headers, open) => {
    const { closed } = unending(headers, open());
    const reader = (await stream()).body.getReader();
    await next(reader);
    const reading = reader.read();
    await sleep(20);
    await Promise.all([reader.cancel(), closed]);
    expect(await reading).toEqual({ done: true });
  });

  test.each(['gzip', 'br'])('may be empty, though it is said to be in %s', async (encoding) => {
    answer = () => ({ status: 500, headers: { 'content-encoding': encoding }, body: '' });
    expect(await (await stream()).text()).toBe('');
  });

  test.each(ENCODINGS)('that is cut off is an error, and no early end, with %j', async (headers, open) => {
    const { body } = unending(headers, open());
    const reader = (await stream()).body.getReader();
    await next(reader);
    body.destroy();
    await expect(reader.read()).rejects.toThrow('closed');
  });

  test.each([
    ['gzip', gzipSync('text', { finishFlush: constants.Z_SYNC_FLUSH })],
    ['br', brotliCompressSync('text')],
  ])('is read in %s, with no need for a trailer', async (encoding, body) => {
    answer = () => ({ headers: { 'content-encoding': encoding }, body });
    expect(await (await stream()).text()).toBe('text');
  });

  test('says why it cannot be decompressed', async () => {
    answer = () => ({ headers: { 'content-encoding': 'gzip' }, body: 'plain' });
    await expect((await stream()).text()).rejects.toThrow('incorrect header check');
  });

  test('fails by its status when that is past 599', async () => {
    answer = () => ({ status: 999 });
    await expect(stream()).rejects.toThrow('HTTP 999');
  });

  test('may have no body', async () => {
    answer = () => ({ status: 204 });
    expect(await (await stream()).text()).toBe('');
  });
});

test('early hints are not the reply', async () => {
  const hinting = createServer((_, response) => {
    response.writeEarlyHints({ link: '</a.css>; rel=preload' }, () => response.writeHead(201).end('made'));
  });
  await once(hinting.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(`http://127.0.0.1:${hinting.address().port}`);
  expect(await local.send({ url, method: 'GET', maxBytes: 100, signal: new AbortController().signal })).toMatchObject({
    status: 201,
    text: 'made',
  });
  expect((await local.stream({ url, method: 'GET' })).status).toBe(201);
  hinting.close().closeAllConnections();
});

test('a server that offers HTTP/2 is called over HTTP/1.1', async () => {
  const files = await makeCertificate(scratchFolder(), 'service');
  const [key, cert] = [readFileSync(files.key, 'utf8'), readFileSync(files.cert, 'utf8')];
  setDefaultCACertificates([cert]);
  const secure = createSecureServer({ key, cert, allowHTTP1: true }, (request, response) =>
    response.end(request.httpVersion),
  );
  await once(secure.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(`https://127.0.0.1:${secure.address().port}`);
  expect(await (await local.stream({ url, method: 'GET' })).text()).toBe('1.1');
  secure.close();
});
