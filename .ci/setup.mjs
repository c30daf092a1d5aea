// Makes `npm start` and `npm test` work as the first command in a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// npm hands its own flags down to this, as in `npm pack --dry-run` or `npm install --global .`
const INSTALL = 'npm ci --include=dev --no-dry-run --no-global --no-audit --no-fund';
// Scripts run on the Node 24 that this installs, so warnings about the machine's own Node would only mislead.
const QUIET = '--loglevel=error';

if (!existsSync('node_modules/.package-lock.json')) execSync(`${INSTALL} ${QUIET}`, { stdio: ['ignore', 2, 2] });
