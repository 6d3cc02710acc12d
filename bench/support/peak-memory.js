// Preloaded into a process, to report the most memory that it ever held.
import { writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) process.on('exit', () => writeSync(2, `peak ${process.resourceUsage().maxRSS} KB\n`));
