import { Failure } from './errors.ts';

/**
 * Gives `work` a signal that also aborts after `seconds`, and then throws a `Failure` with the message `late`.
 * `AbortSignal.timeout` would keep all that listens to it in memory until then, however soon the work ends.
 */
export async function withTimeout<Result>(
  { signal, seconds, late }: { signal: AbortSignal; seconds: number; late: string },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort(signal.reason);
  signal.addEventListener('abort', abort);
  const timer = setTimeout(() => controller.abort(new Failure(late)), seconds * 1000);
  try {
    return await work(controller.signal);
  } catch (error) {
    throw controller.signal.aborted && !signal.aborted ? controller.signal.reason : error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}
