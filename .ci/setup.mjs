// Makes `npm start` and `npm test` work as the first command in a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// npm hands its own flags down to this, as in `npm pack --dry-run` or `npm install --global .`
const INSTALL = 'npm ci --include=dev --no-dry-run --no-global --no-audit --no-fund';

if (!existsSync('node_modules/.package-lock.json')) execSync(INSTALL, { stdio: ['ignore', 2, 2] });
