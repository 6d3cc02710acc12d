// Where the console is, kept in the URL's fragment: #/runs/ID?step=NAME.
import { withQuery } from './api.ts';

export interface Place {
  segments: string[];
  query: Record<string, string | undefined>;
}

export function currentPlace(): Place {
  const [route = '', query] = location.hash.slice(1).split('?');
  return {
    // Unlike decodeURIComponent, this takes a mistyped escape.
    segments: route.split('/').flatMap((segment) => new URLSearchParams(`s=${segment}`).get('s') || []),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** Changes the page's query, without adding to the history. */
export function setQuery(changes: Place['query']): void {
  location.replace(withQuery(location.hash.split('?')[0] || '#/runs', { ...currentPlace().query, ...changes }));
}
