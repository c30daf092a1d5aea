import { dump, load } from 'js-yaml';
import { importCrontab } from '../../lib/config/import/crontab.ts';
import { importHealthchecks } from '../../lib/config/import/healthchecks.ts';
import { importPrometheus } from '../../lib/config/import/prometheus.ts';
import { report } from '../../lib/config/import/report.ts';
import { assemble } from '../../lib/config/import/result.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { parseYaml } from '../../lib/config/yaml.ts';

/** Loads what was printed, so every test also shows that the output is a valid configuration. */
async function outcome(conversion, head) {
  const { section } = conversion;
  const imported = assemble(conversion, { name: 'imported', ...head });
  return {
    ...imported,
    [section]: load(imported.yaml)[section],
    config: await parseConfig(parseYaml(imported.yaml, 'tocsin.yaml')[0].value),
    report: report(imported, section),
    lines: imported.named.map(({ draft, name }) => draft.rewrite?.(name)),
  };
}

export function fromPrometheus(file, { url = 'http://localhost:9090', ...options } = {}) {
  const files = [{ path: 'rules.yml', text: typeof file === 'string' ? file : dump(file) }];
  const conversion = importPrometheus(files, { interval: 60_000, minInterval: 1000, ...options });
  return outcome(conversion, { providers: { prom: { type: 'prometheus', url } } });
}

export function fromCrontab(text, { path = 'crontab', ...options } = {}) {
  return outcome(importCrontab([{ path, text }], options));
}

export function fromHealthchecks(checks) {
  const text = typeof checks === 'string' ? checks : JSON.stringify({ checks });
  return outcome(importHealthchecks([{ path: 'checks.json', text }]));
}
