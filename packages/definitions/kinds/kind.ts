import { z } from 'zod';
import type { Links } from '../catalogue.ts';
import type { CompiledStep, CompiledTool } from '../compiled.ts';
import type { CompiledEntity } from '../entity.ts';

/** What every kind of document has. */
export interface Document {
  kind: string;
  name: string;
  roles?: string[];
}

/** What a tool server says of itself. */
export interface ImportedTools {
  base_url: string;
  tools: CompiledTool[];
}

/** The rows that a document becomes. */
export interface Compiled {
  compiled: object;
  steps?: CompiledStep[];
  tools?: CompiledTool[];
  entity?: CompiledEntity;
}

export interface Kind<Shape extends Document = Document> {
  schema: z.ZodType<Shape>;
  /** What other definitions may use it as. */
  offers?(document: Shape, imported?: ImportedTools): string[];
  /** Reports each fault to `links`. */
  compile(document: Shape, links: Links, imported?: ImportedTools): Compiled | Promise<Compiled>;
}

/** The keys that several kinds share. */
export const fields = {
  name: z
    .string()
    .regex(/^[A-Za-z][\w.-]{0,62}$/, 'must start with a letter, and hold at most 63 letters, digits, _ . and -'),
  text: z.string().min(1, 'must not be empty'),
  description: z.string().optional(),
  roles: z.array(z.string()).min(1, 'must name a role; leave it out for no restriction').optional(),
  url: z.string().refine(isPlainUrl, 'must be an http:// or https:// URL with no user name or password'),
};

function isPlainUrl(text: string): boolean {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) return false;
  const { username, password } = new URL(text);
  return !username && !password;
}
