import { relayOutbox } from '../../packages/engine/relay.ts';
import type { Backend } from '../resources/backend.ts';
import { type Handler, wrap } from './wrap.ts';

/** Aurora rings before it commits, so it names the transaction whose end the relay should wait for. */
export interface Ring {
  xid?: string;
}

export function relayHandler({ database, queue }: Backend): Handler<Ring, void> {
  return wrap(async ({ xid }) => {
    await relayOutbox(database, queue, { afterTransaction: xid });
  });
}
