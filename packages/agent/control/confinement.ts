import type { Confinement } from '../../definitions/compiled.ts';
import type { Beginning } from '../store.ts';

/** The turn's own `entities` and bindings, narrowed by those of the agent that picked it up. */
export function confine(begun: Beginning, confinedTo: Confinement | undefined): Beginning {
  if (!confinedTo) return begun;
  const { entities } = confinedTo;
  const values = new Map(begun.bindings.map((own) => [own.server, own.values]));
  for (const held of confinedTo.bindings) values.set(held.server, { ...values.get(held.server), ...held.values });
  return {
    ...begun,
    agent: {
      ...begun.agent,
      entities: begun.agent.entities?.filter((entity) => entities?.includes(entity) ?? true) ?? entities,
    },
    bindings: [...values].map(([server, bound]) => ({ server, values: bound })),
  };
}
