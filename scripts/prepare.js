// npm runs this to pack, to install from a git URL, and after an install in a checkout, which needs no build.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const { npm_command: command = '', INIT_CWD: typedIn = '' } = process.env;
const installsCheckout = ['install', 'ci'].includes(command) && typedIn.startsWith(process.cwd());

if (!installsCheckout) {
  if (!existsSync('node_modules')) await import('./setup.js');
  execSync('npm run --silent build', { stdio: ['ignore', 2, 2] });
}
