import type { Dispatcher } from 'undici';
import { Failure, messageOf } from '../values/errors.ts';
import { decodeBody, readWhole } from './body.ts';
import { asSent, BEARER, firstMessage, redirected, redirectOf, withoutSecret, withSecret } from './message.ts';
import type { OutboundReply, OutboundRequest } from './outbound.ts';
import { redact } from './redact.ts';

const MAX_REDIRECTS = 5;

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
      const { status, headers, bytes } = await readWhole(dispatcher, sent, signal, maxBytes);
      answered = true;
      const location = redirectOf(status, headers);
      if (location !== undefined) {
        message = redirected(message, status, location);
        continue;
      }
      const text = clean(await decodeBody(bytes, headers, maxBytes));
      if (secret) for (const [name, value] of Object.entries(headers)) headers[name] = clean(value);
      return { status, headers, text };
    }
    throw new Failure(`it redirects more than ${MAX_REDIRECTS} times`);
  } catch (error) {
    // Failures of our own come before sending or after an answer. Any other error may have come in mid-call.
    const traits = error instanceof Failure ? error.traits : { retryable: true, uncertain: true };
    const message = `${method} ${url.protocol}//${url.host}${url.pathname}: ${messageOf(error)}`;
    throw new Failure(clean(message), { ...traits, uncertain: answered || traits.uncertain });
  }
}
