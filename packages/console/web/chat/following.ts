import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../values/errors.ts';
import { stream } from '../api.ts';
import type { Thread } from './thread.ts';

interface Following {
  busy: boolean;
  /** Streams into the thread, in place of any earlier stream. Says whether the server took the request. */
  follow(route: string, body?: unknown): Promise<boolean>;
}

/** Busy until a first stream has ended, since the thread is not known before. */
export function useFollowing(thread: Thread): Following {
  const [{ busy }, setState] = useState({ busy: true });
  const current = useRef<AbortController | null>(null);
  useEffect(() => () => current.current?.abort(), []);

  async function follow(route: string, body?: unknown): Promise<boolean> {
    current.current?.abort();
    current.current = new AbortController();
    const { signal } = current.current;
    let taken = false;
    thread.error = thread.ending = undefined;
    setState({ busy: true });
    await stream(route, { body, signal }, (event) => {
      taken = true;
      thread.apply(event);
      setState({ busy: true });
    }).catch((error) => {
      if (!signal.aborted) thread.error = messageOf(error);
    });
    if (!signal.aborted) setState({ busy: false });
    return taken;
  }
  return { busy, follow };
}
