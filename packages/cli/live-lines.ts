import { harmless } from '../values/text.ts';

const REDRAW_MILLISECONDS = 100;
const [NO_WRAP, WRAP, CLEAR_BELOW] = ['\x1b[?7l', '\x1b[?7h', '\r\x1b[J'];

export interface LiveLines {
  /** Takes them off the screen until the next redraw, so that something else can be printed. */
  clear(): void;
  stop(): void;
}

/** Keeps the last lines of a terminal up to date. Elsewhere it prints nothing. */
export function showLiveLines(stream: NodeJS.WriteStream, describe: (frame: number) => string[]): LiveLines {
  if (!stream.isTTY || process.env.TERM === 'dumb') return { clear() {}, stop() {} };
  let frame = 0;
  const timer = setInterval(() => {
    const lines = describe(frame++).slice(0, (stream.rows || 24) - 1);
    if (lines.length === 0) return;
    // The cursor waits at the top, and no line wraps, so that one code clears them all.
    stream.write(`${CLEAR_BELOW}${NO_WRAP}${harmless(lines.join('\n'))}\n${WRAP}\x1b[${lines.length}A`);
  }, REDRAW_MILLISECONDS);
  const clear = (): void => void stream.write(CLEAR_BELOW);
  process.once('exit', clear);
  return {
    clear,
    stop() {
      clearInterval(timer);
      process.off('exit', clear);
      clear();
    },
  };
}
