import { showLiveLines } from '../live-lines.ts';
import type { Source } from './source.ts';

const BAR_WIDTH = 24;

/** Shows a bar on a terminal until the function that it returns is called. */
export function showProgress(source: Source, describe: () => string): () => void {
  return showLiveLines(process.stderr, () => {
    const done = Math.min(1, source.bytesRead / (source.size || 1));
    const bar = `[${'#'.repeat(done * BAR_WIDTH).padEnd(BAR_WIDTH, '-')}] ${Math.floor(done * 100)}% `;
    return [`${source.size ? bar : ''}${describe()}`];
  }).stop;
}
