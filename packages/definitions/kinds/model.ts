import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../../values/json.ts';
import type { Links } from '../catalogue.ts';
import type { CompiledModel } from '../compiled.ts';
import { credentialRefSchema } from '../workflow/schema.ts';
import type { Path } from '../yaml.ts';
import { fields, type Kind } from './kind.ts';

const schema = z.strictObject({
  kind: z.literal('model'),
  name: fields.name,
  description: fields.description,
  api: z.enum(['openai-chat', 'openai-responses', 'anthropic', 'openai-embeddings']),
  model: fields.text,
  base_url: fields.url.optional(),
  credential_ref: credentialRefSchema.optional(),
  default: z.boolean().optional(),
  dimensions: z.int().min(1).optional(),
  distance: z.enum(['cosine', 'inner_product', 'l2']).optional(),
  index: z.boolean().optional(),
  max_tokens: z.int().min(1).optional(),
  options: z.custom<JsonObject>(isJsonObject, 'must be a map of fields for the request').optional(),
  fallback: z.array(fields.text).optional(),
});

export type ModelDocument = z.infer<typeof schema>;

export const MODEL_SORTS = ['chat', 'embedding'] as const;

export function sortOf({ api }: ModelDocument): (typeof MODEL_SORTS)[number] {
  return api === 'openai-embeddings' ? 'embedding' : 'chat';
}

const MISPLACED = {
  chat: ['dimensions', 'distance', 'index'],
  embedding: ['max_tokens', 'options', 'fallback'],
} as const;

/** Fields of a request that a turn depends on. */
const NOT_OPTIONS = 'model messages input system instructions tools stream n previous_response_id conversation'.split(
  ' ',
);

const PROVIDER_MODEL = /^(openai|anthropic):./;

/** Without a name, the default one. `openai:MODEL` and `anthropic:MODEL` need no definition. */
export function linkChatModel(name: string | undefined, path: Path, links: Links): void {
  if (!PROVIDER_MODEL.test(name ?? '')) links.use({ kind: 'model', name, as: 'chat' }, path);
}

export const model: Kind<ModelDocument> = {
  schema,
  offers: (document) => (document.default ? [sortOf(document), 'default'] : [sortOf(document)]),
  compile(document, links) {
    const { report } = links;
    for (const key of MISPLACED[sortOf(document)]) {
      if (document[key]) report([key], `does not go with the api ${document.api}`);
    }
    for (const key of NOT_OPTIONS) {
      if (document.options?.[key] !== undefined)
        report(['options', key], 'is up to each turn, and cannot be an option');
    }
    for (const [index, name] of document.fallback?.entries() ?? []) linkChatModel(name, ['fallback', index], links);

    const { kind: _kind, description: _description, ...settings } = document;
    // The provider's key must not reach another server unless the author says so.
    const usualKey = document.api === 'anthropic' ? 'ANTHROPIC_API_KEY' : 'OPENAI_API_KEY';
    const credential_ref = document.credential_ref ?? (document.base_url ? undefined : usualKey);
    return { compiled: { ...settings, credential_ref, default: document.default ?? false } satisfies CompiledModel };
  },
};
