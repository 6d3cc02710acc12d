// The manual's pages, taken apart into fenced blocks, inline code, links and headings.
import { readdirSync, readFileSync } from 'node:fs';

const FENCE = /^ *```(\w*)\n(.*?)^ *```$/gms;
const CODE = /`([^`]+)`/g;

const docs = readdirSync('docs').filter((name) => name.endsWith('.md'));
export const pages = ['README.md', 'CHANGELOG.md', 'examples/README.md', ...docs.map((name) => `docs/${name}`)];

export const textOf = (page) => readFileSync(page, 'utf8');
const proseOf = (page) => textOf(page).replace(FENCE, '');
const example = (page, language, text) => ({ page, language, text, name: `${page}: ${text.split('\n')[0]}` });

export const blocks = pages.flatMap((page) =>
  [...textOf(page).matchAll(FENCE)].map(([, language, text]) => example(page, language, text)),
);

export const spans = pages.flatMap((page) =>
  [...proseOf(page).matchAll(CODE)].map(([, text]) => example(page, 'inline', text)),
);

export const relativeLinksOf = (page) =>
  [
    ...proseOf(page)
      .replace(CODE, '')
      .matchAll(/\]\((?!\w+:)([^)]+)\)/g),
  ].map(([, link]) => link);

/** As GitHub makes them. */
export const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
