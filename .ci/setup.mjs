// Makes `npm start` and `npm test` work as the first command in a fresh clone.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/.package-lock.json')) execSync('npm ci --include=dev', { stdio: ['ignore', 2, 2] });
