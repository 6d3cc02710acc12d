import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Issue } from '../values/errors.ts';
import { readTextFile } from './files.ts';

export interface FileIssue extends Issue {
  file?: string;
}

/** Several files as one YAML stream, so that they are applied together. */
export interface Bundle {
  text: string;
  /** Turns the stream's line numbers into those of its files. */
  locate(issue: Issue): FileIssue;
}

export function bundleFiles(paths: string[]): Bundle {
  const files = [...new Set(paths.flatMap(documentFiles))];
  if (files.length === 0) throw new Error(`there is no .yaml, .yml or .json file in ${paths.join(', ')}`);

  let nextLine = 1;
  const parts = files.map((file) => {
    const text = readTextFile(file).replace(/(?<!\n)$/, '\n');
    const part = { file, text, firstLine: nextLine, lines: text.split('\n').length - 1 };
    nextLine += part.lines + 1;
    return part;
  });

  function place(line = 0): { file: string; line: number } | undefined {
    const part = parts.findLast(({ firstLine }) => firstLine <= line);
    return part && { file: part.file, line: Math.min(line - part.firstLine + 1, part.lines) };
  }

  function locate(issue: Issue): FileIssue {
    // A message may point to a second place, such as the first of two documents with one name.
    const message = issue.message.replace(/\bline (\d+)/g, (words, line) => {
      const other = place(Number(line));
      return other ? `${other.file}:${other.line}` : words;
    });
    return { ...issue, ...place(issue.line), message };
  }

  // After the end marker, unlike after `---`, a file may begin with a directive or a marker of its own.
  return { text: parts.map(({ text }) => text).join('...\n'), locate };
}

export function documentFiles(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [join(path)];
  return readdirSync(path, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .filter((entry) => entry.isDirectory() || /\.(ya?ml|json)$/i.test(entry.name))
    .map(({ name }) => join(path, name))
    .sort()
    .flatMap(documentFiles);
}
