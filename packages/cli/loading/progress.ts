import type { Source } from './source.ts';

const BAR_WIDTH = 24;
const REDRAW_MILLISECONDS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** Keeps one line of a terminal up to date until the function that it returns is called. Elsewhere it prints nothing. */
export function showProgress(source: Source, describe: () => string): () => void {
  const { stderr } = process;
  if (!stderr.isTTY) return () => {};
  const timer = setInterval(() => {
    const done = Math.min(1, source.bytesRead / (source.size || 1));
    const bar = `[${'#'.repeat(done * BAR_WIDTH).padEnd(BAR_WIDTH, '-')}] ${Math.floor(done * 100)}% `;
    stderr.write(CLEAR_LINE + `${source.size ? bar : ''}${describe()}`.slice(0, (stderr.columns || 80) - 1));
  }, REDRAW_MILLISECONDS);
  return () => {
    clearInterval(timer);
    stderr.write(CLEAR_LINE);
  };
}
