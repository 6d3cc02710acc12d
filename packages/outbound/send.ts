import type { Dispatcher } from 'undici';
import { Failure, messageOf } from '../values/errors.ts';
import { readText } from './body.ts';
import {
  asSent,
  BEARER,
  checkMessage,
  firstMessage,
  type Message,
  redirected,
  withoutSecret,
  withSecret,
} from './message.ts';
import type { OutboundReply, OutboundRequest } from './outbound.ts';
import { redact } from './redact.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** Makes one call, through its redirects. Whatever comes back, a reply or a failure, is free of the secret. */
export async function send(dispatcher: Dispatcher, request: OutboundRequest, secret?: string): Promise<OutboundReply> {
  const { url, method, signal, maxBytes } = request;
  const placement = request.credential?.placement ?? BEARER;
  const spellings = secret ? [...new Set([asSent(placement, secret), secret])] : [];
  const clean = (text: string): string => spellings.reduce(redact, text);
  let answered = false;
  try {
    let message = firstMessage(request);
    // For good, once it is false: another origin must not choose what the credential is used for back at the first.
    let stayedOnOrigin = true;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      stayedOnOrigin &&= message.url.origin === url.origin;
      const sent =
        secret && stayedOnOrigin ? withSecret(message, placement, secret) : withoutSecret(message, placement);
      // A sign-in page is often told where the caller came from, as in `?next=/orders%3Fkey%3DSECRET`.
      if (!stayedOnOrigin && clean(sent.url.href) !== sent.url.href) {
        throw new Failure('it redirects to another origin with the credential in the URL');
      }
      const { statusCode: status, headers: received, body } = await exchange(dispatcher, sent, signal);
      answered = true;
      if (REDIRECTS.has(status) && typeof received.location === 'string') {
        await body.dump();
        message = redirected(message, status, received.location);
        continue;
      }
      const headers = Object.fromEntries(
        Object.entries(received).map(([name, value = '']) => [
          name,
          clean(Array.isArray(value) ? value.join(', ') : value),
        ]),
      );
      return { status, headers, text: clean(await readText(body, headers, maxBytes)) };
    }
    throw new Failure(`it redirects more than ${MAX_REDIRECTS} times`);
  } catch (error) {
    // Failures of our own come before sending or after an answer. Any other error may have come in mid-call.
    const traits = error instanceof Failure ? error.traits : { retryable: true, uncertain: true };
    const message = `${method} ${url.protocol}//${url.host}${url.pathname}: ${messageOf(error)}`;
    throw new Failure(clean(message), { ...traits, uncertain: answered || traits.uncertain });
  }
}

function exchange(dispatcher: Dispatcher, message: Message, signal: AbortSignal): Promise<Dispatcher.ResponseData> {
  checkMessage(message);
  signal.throwIfAborted();
  const { url, method, headers, body } = message;
  return new Promise((resolve, reject) => {
    // Undici heeds the signal only once it is connected, and connecting may take longer than the step has.
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort);
    dispatcher
      .request({ origin: url.origin, path: url.pathname + url.search, method, headers, body, signal })
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', abort));
  });
}
