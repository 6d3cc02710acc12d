// A stand-in provider of embeddings, for the file that imports this.
import { afterAll, beforeEach } from 'vitest';
import { countWords } from '../../examples/scripted-model/openai-embeddings.ts';
import { startScriptedModel } from '../../examples/scripted-model.ts';

/** The texts of each request that was answered in this test. */
export const calls = [];
export const provider = { beforeAnswer: undefined };

export const scripted = await startScriptedModel(
  () => ({}),
  async (texts, model, dimensions) => {
    // Each entity is an agent too, which is embedded for help.
    if (texts.every((text) => text.startsWith('agent '))) return countWords(texts, model, dimensions);
    await provider.beforeAnswer?.(texts, model);
    calls.push(texts);
    return countWords(texts, model, dimensions);
  },
);
afterAll(() => scripted.close());
beforeEach(() => {
  calls.length = 0;
  provider.beforeAnswer = undefined;
});

export const numbered = (count, prefix) =>
  Array.from({ length: count }, (_, n) => ({ name: `${prefix}${n}`, body: `${prefix} number${n}` }));

/** Holds the next request until `release`. */
export function holdNextCall() {
  const gate = {};
  const released = new Promise((resolve) => Object.assign(gate, { release: resolve }));
  gate.reached = new Promise((resolve) => {
    provider.beforeAnswer = () => {
      provider.beforeAnswer = undefined;
      resolve();
      return released;
    };
  });
  return gate;
}
