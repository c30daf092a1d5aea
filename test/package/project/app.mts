import { App, Stack } from 'aws-cdk-lib';
import { type ConfigInput, Tocsin, TocsinReadRole } from 'tocsin';

const config: ConfigInput = {
  name: 'own',
  mode: 'live',
  notify: ['ops'],
  aws: { watched_accounts: [] },
  providers: { prom: { type: 'prometheus', url: 'https://prom.example.com' } },
  destinations: { ops: { type: 'webhook', url: { secret: 'ops-url' } } },
  rules: { slow: { kind: 'threshold', provider: 'prom', window: '5m', query: 'latency', above: 2 } },
};

const app = new App({ outdir: 'own.out' });
const { observer } = new Tocsin(new Stack(app, 'Own'), 'Tocsin', { config });
new TocsinReadRole(new Stack(app, 'Watched'), 'Read', { observerRoleArn: observer.role?.roleArn ?? '' });
app.synth();

// @ts-expect-error: there is no such mode
export const wrongMode: ConfigInput = { ...config, mode: 'loud' };
// @ts-expect-error: there is no such kind
export const wrongKind: ConfigInput = { ...config, rules: { slow: { kind: 'hunch', provider: 'prom' } } };
