#!/usr/bin/env node
import module from 'node:module';
import { main } from '../lib/cli/main.ts';

// Compiling is a third of a command's start. Node 20 has no cache for it.
module.enableCompileCache?.();

await main(process.argv.slice(2));
