export const MODIFIERS = ['FROM', 'USING', 'DEPTH', 'TYPE', 'LIMIT'] as const;
export type Modifier = (typeof MODIFIERS)[number];

export interface Grammar {
  /** How many quoted terms it takes. */
  terms: [least: number, most: number];
  modifiers: Modifier[];
  usage: string;
}

const ANY = Number.POSITIVE_INFINITY;

function grammar(head: string, terms: Grammar['terms'], ...modifiers: Modifier[]): Grammar {
  const shown = {
    FROM: 'FROM Entity',
    USING: '[USING model]',
    DEPTH: '[DEPTH n]',
    TYPE: '[TYPE rel]',
    LIMIT: '[LIMIT n]',
  };
  return { terms, modifiers, usage: [head, ...modifiers.map((modifier) => shown[modifier])].join(' ') };
}

/** Every mode but SQL. */
export const MODES = {
  LOOKUP: grammar('[FUZZY] LOOKUP "name", …', [1, ANY], 'LIMIT'),
  GRAPH: grammar('GRAPH "name"', [1, 1], 'DEPTH', 'TYPE', 'LIMIT'),
  RELEVANCE: grammar('RELEVANCE "name", …', [1, ANY], 'TYPE', 'LIMIT'),
  PATH: grammar('PATH "name", "name", …', [2, ANY], 'DEPTH', 'TYPE', 'LIMIT'),
  TEXT: grammar('TEXT "words"', [1, 1], 'FROM', 'LIMIT'),
  SEMANTIC: grammar('SEMANTIC "text"', [1, 1], 'FROM', 'USING', 'LIMIT'),
  SEARCH: grammar('SEARCH "text"', [1, 1], 'FROM', 'USING', 'LIMIT'),
  SCHEMA: grammar('SCHEMA ["facet"]', [0, 1]),
};

export type Mode = keyof typeof MODES;

export const MODE_NAMES = Object.keys(MODES) as Mode[];

/** As `p8_core.bound_query` reads it. `depth` and `limit` are text only where they hold a step's reference. */
export interface ModeQuery {
  mode: Mode;
  terms: string[];
  fuzzy?: true;
  from?: string;
  using?: string;
  type?: string;
  depth?: number | string;
  limit?: number | string;
}

export type Query = ModeQuery | { mode: 'SQL'; sql: string };

export function needsEmbedding(mode: Query['mode']): boolean {
  return mode === 'SEMANTIC' || mode === 'SEARCH';
}
