import { closest } from 'fastest-levenshtein';

/** No name is longer, and comparing more of a stray text would only cost time. */
const COMPARED_CHARACTERS = 128;

/** The candidate that is spelled most like `name`, whatever the case. Undefined when there are no candidates. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  const spellings = new Map([...candidates].map((candidate) => [candidate.toLowerCase(), candidate]));
  return spellings.get(closest(name.slice(0, COMPARED_CHARACTERS).toLowerCase(), [...spellings.keys()]));
}

/** The end of a message about an unknown name, such as `; did you mean "find"?`. Empty without candidates. */
export function didYouMean(name: string, candidates: Iterable<string>): string {
  const suggestion = nearest(name, candidates);
  return suggestion === undefined ? '' : `; did you mean "${suggestion}"?`;
}
