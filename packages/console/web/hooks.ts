import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../values/errors.ts';
import { call, callForAll, type Sending } from './api.ts';

export interface Loaded<Value> {
  value?: Value;
  error?: string;
  reload(): void;
}

interface Loading<Value> {
  /** Seconds until it is read again, or false for never. */
  refresh?(value: Value | undefined): number | false;
  /** It is read again whenever this changes. */
  revision?: unknown;
}

/** Reads a route. What it last gave stays on show while it is read again, and if that fails. */
export function useReply<Value>(
  route: string,
  { refresh, revision }: Loading<Value> = {},
  read: (route: string, sending: Sending) => Promise<Value> = call,
): Loaded<Value> {
  const [state, setState] = useState<{ route?: string; value?: Value; error?: string }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    let value = state.route === route ? state.value : undefined;
    async function load(): Promise<void> {
      let error: string | undefined;
      value = await read(route, { signal: stop.signal }).catch((failure) => {
        error = messageOf(failure);
        return value;
      });
      if (stop.signal.aborted) return;
      setState({ route, value, error });
      const seconds = refresh?.(value);
      // A hidden tab gets no frames, and so asks for nothing.
      if (seconds) timer = window.setTimeout(() => requestAnimationFrame(load), seconds * 1000);
    }
    void load();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [route, revision, reloads]);
  return { ...(state.route === route && state), reload: () => setReloads((count) => count + 1) };
}

/** Every page of a list. */
export function useList<Item>(route: string, loading?: Loading<Item[]>): Loaded<Item[]> {
  return useReply<Item[]>(route, loading, callForAll);
}

export interface Action {
  busy: boolean;
  error?: string;
  /** Makes an event's handler, which does one piece of work at a time. */
  on(work: () => Promise<unknown>): (event: Event) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  return {
    ...state,
    on: (work) => (event) => {
      event.preventDefault();
      if (state.busy) return;
      setState({ busy: true });
      work().then(
        () => setState({ busy: false }),
        (error) => setState({ busy: false, error: messageOf(error) }),
      );
    },
  };
}
