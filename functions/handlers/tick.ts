import { tick } from '../../packages/engine/tick.ts';
import type { Backend } from '../resources/backend.ts';
import { type Handler, wrap } from './wrap.ts';

export function tickHandler({ database, queue }: Backend): Handler<unknown, void> {
  return wrap(async () => {
    await tick(database, queue);
  });
}
