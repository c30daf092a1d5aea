// Fails if an import points outward. A folder of lib/ may import only from those on earlier rows.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const LAYERS = [
  ['domain', 'client'],
  ['io'],
  ['providers', 'channels'],
  ['config'],
  ['store'],
  ['runtime'],
  ['ledger'],
  ['observer', 'sender', 'api'],
  ['local'],
  ['remote'],
  ['replay'],
  ['cdk'],
  ['cli', 'index.ts'],
];
/** The domain is pure, and the client has no dependencies. */
const PACKAGES = { domain: /^(zod|croner|node:crypto)$/, client: /^node:/ };

const rank = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));
const folderOf = (file) => relative('lib', file).split('/')[0];

const problems = readdirSync('lib', { recursive: true })
  .filter((file) => file.endsWith('.ts'))
  .map((file) => join('lib', file))
  .flatMap((file) => {
    const own = folderOf(file);
    if (rank(own) < 0) return [`${file} is in no layer; add its folder to ${import.meta.filename}`];
    const imports = readFileSync(file, 'utf8').matchAll(/(?:^(?:import|export|\}) [^;']*from |\bimport\()'([^']+)'/gm);
    return [...imports].flatMap(([, path]) => {
      const other = path.startsWith('.') && folderOf(join(dirname(file), path));
      const allowed = other ? other === own || rank(other) < rank(own) : (PACKAGES[own]?.test(path) ?? true);
      return allowed ? [] : [`${file} may not import ${path}`];
    });
  });

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
