const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 5000;

/** Ends early, and quietly, when the signal aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener('abort', wake);
    function wake(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    }
  });
}

/** Doubles with each miss. The jitter keeps clients that lost a server together from coming back together. */
export function backoff(misses: number, longest = LONGEST_PAUSE_MS): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** misses, longest) * (1 - Math.random() / 4);
}
